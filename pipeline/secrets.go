package pipeline

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// secretsOf finds every secret of an experiment, those of skipped cells too: its files are stored whole.
// The environment's come last, so that the marks in a stored experiment do not depend on it.
func secretsOf(e *spec.Experiment) *secret.Set {
	// Here the cells are read again from the whole matrix, since e.Cells leaves out the skipped ones.
	var whole struct {
		Cells   map[string]*spec.Cell  `json:"cells"`
		Engines map[string]spec.Engine `json:"engines"`
	}
	// A key of digits alone must keep its spelling.
	decoder := json.NewDecoder(bytes.NewReader(e.JSON))
	decoder.UseNumber()
	_ = decoder.Decode(&whole)
	var document any
	_ = json.Unmarshal(e.JSON, &document)
	set, seen := &secret.Set{}, map[string]bool{}
	for name := range whole.Engines {
		set.Public(name)
	}
	var texts []string
	secret.Walk("", document, func(field, text string) {
		if seen[field+"="+text] {
			return
		}
		seen[field+"="+text], texts = true, append(texts, text)
		if slices.Contains([]string{"name", "repo", "revision", "servedAs", "path", "trace", "prompts", "dataset"}, field) {
			set.Public(text)
		}
	})
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(whole.Cells)) {
		c := whole.Cells[name]
		s := c.Serving
		set.AddURL(s.URL)
		set.AddArgs(slices.Concat(s.Wrap, s.Command))
		for _, flags := range []map[string]any{c.Precision.Flags, s.Flags, c.Flags} {
			set.AddArgs((&spec.Cell{Flags: flags}).Args())
		}
		if p := c.Hardware.Power; p != nil {
			set.AddArgs(p.Command)
			set.AddLogins(p.Command)
		}
		addEnv(set, s.Env)
		set.AddFields("", s.Body)
		variables = append(variables, s.APIKeyEnv)
		variables = append(variables, slices.Sorted(maps.Values(s.HeadersEnv))...)
	}
	for _, name := range slices.Sorted(maps.Keys(whole.Engines)) {
		set.AddArgs(whole.Engines[name].Command)
		addEnv(set, whole.Engines[name].Env)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Stages.Quality)) {
		set.AddArgs(e.Stages.Quality[name].Command)
	}
	set.AddArgs(e.Tags)
	// A key may also be in a route, a note or a URL that no field is meant for.
	for _, text := range texts {
		set.Scan(text)
	}
	for _, name := range variables {
		set.Add(name, os.Getenv(name))
		// A server that echoes "Basic abc" may leave the scheme out.
		if words := strings.Fields(os.Getenv(name)); len(words) == 2 {
			set.Add(name, words[1])
		}
	}
	set.AddInherited(os.Environ())
	return set
}

var placeholder = regexp.MustCompile(`\{(port|assay|repo|revision|path|format)\}`)

// addEnv takes a value with a placeholder for a setting, unless its name says otherwise.
func addEnv(set *secret.Set, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if value := env[name]; placeholder.MatchString(value) && !secret.Sensitive(name) {
			set.Scan(value)
		} else {
			set.AddEnv(name, value)
		}
	}
}
