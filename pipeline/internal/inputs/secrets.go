package inputs

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// Secrets finds every secret of an experiment, those of skipped cells too: its files are stored whole.
// The environment's come last, so that the marks in a stored experiment do not depend on it.
func Secrets(e *spec.Experiment) *secret.Set {
	// Here the cells are read again from the whole matrix, since e.Cells leaves out the skipped ones.
	var whole struct {
		Cells   map[string]*spec.Cell  `json:"cells"`
		Engines map[string]spec.Engine `json:"engines"`
	}
	distinct := withoutRepeats(e.JSON)
	// A key of digits alone must keep its spelling.
	decoder := json.NewDecoder(bytes.NewReader(distinct))
	decoder.UseNumber()
	_ = decoder.Decode(&whole)
	var document any
	_ = json.Unmarshal(distinct, &document)
	set, seen := &secret.Set{}, map[string]bool{}
	for name := range whole.Engines {
		set.Public(name)
	}
	for name := range e.Routers {
		set.Public(name)
	}
	var texts []string
	secret.Walk("", document, func(field, text string) {
		if seen[field+"="+text] {
			return
		}
		seen[field+"="+text], texts = true, append(texts, text)
		if slices.Contains([]string{"name", "repo", "revision", "servedAs", "path", "trace", "prompts", "dataset", "answers"}, field) {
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
		addDeployment(set, s)
		variables = append(variables, s.APIKeyEnv)
		variables = append(variables, slices.Sorted(maps.Values(s.HeadersEnv))...)
	}
	for _, name := range slices.Sorted(maps.Keys(whole.Engines)) {
		set.AddArgs(whole.Engines[name].Command)
		addEnv(set, whole.Engines[name].Env)
		if roles := whole.Engines[name].Roles; roles != nil {
			addSettings(set, roles.Prefill)
			addSettings(set, roles.Decode)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Routers)) {
		set.AddArgs(e.Routers[name].Command)
		addSettings(set, e.Routers[name].Settings)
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

// withoutRepeats leaves each cell of a resolved experiment only the fields that no cell before it has, in the order of
// their names. What is left has every text, and has them first in the same order, which decides the secrets' marks.
func withoutRepeats(resolved []byte) []byte {
	all := gjson.GetBytes(resolved, "cells")
	if !all.IsObject() {
		return resolved
	}
	cells, kept, seen := all.Map(), map[string]map[string]json.RawMessage{}, map[[2]string]bool{}
	for _, name := range slices.Sorted(maps.Keys(cells)) {
		for key, value := range cells[name].ForEach {
			if field := [2]string{key.Str, value.Raw}; !seen[field] {
				if seen[field] = true; kept[name] == nil {
					kept[name] = map[string]json.RawMessage{}
				}
				kept[name][key.Str] = json.RawMessage(value.Raw)
			}
		}
	}
	text, _ := json.Marshal(kept) // it was JSON before
	return slices.Concat(resolved[:all.Index], text, resolved[all.Index+len(all.Raw):])
}

func addDeployment(set *secret.Set, s spec.Serving) {
	for _, address := range s.ReplicaURLs {
		set.AddURL(address)
	}
	addSettings(set, s.Roles[spec.Prefill].Settings)
	addSettings(set, s.Roles[spec.Decode].Settings)
	if r := s.Router; r != nil {
		set.AddArgs(slices.Concat(r.Wrap, r.Command))
		addSettings(set, r.Settings)
	}
}

func addSettings(set *secret.Set, s spec.Settings) {
	set.AddArgs((&spec.Cell{Flags: s.Flags}).Args())
	addEnv(set, s.Env)
}

var placeholder = regexp.MustCompile(`\{(port2?|assay|repo|revision|path|format|host|member|replicas|prefill|decode)\}`)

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

// withheld lets a later command notice that a withheld value has changed, without holding the value.
type withheld struct {
	Salt   string            `json:"salt"`
	Checks map[string]string `json:"checks"`
}

// Resolved is the experiment as a run stores it, and the checks of the secrets that are taken out of it.
// Ask after Origin, since the experiment's files may show more secrets.
func (in *Inputs) Resolved() (experiment, checks []byte) {
	w := withheld{Salt: rand.Text()}
	w.Checks = in.secrets.Checks(w.Salt)
	checks, _ = json.Marshal(w)
	return in.secrets.KnownInJSON(in.e.JSON), append(checks, '\n')
}

// AnySecret stands for every secret where none is used: a changed secret changes no measurement.
func AnySecret(string) (string, bool) { return "redacted", true }

// SecretPlaceholders takes what Resolved gave for an earlier run. It fills the marks in that experiment, and in this one,
// so that the two can be compared: every credential gets the same word, and any other withheld value its check.
func (in *Inputs) SecretPlaceholders(experiment, checks []byte) (before, after []byte, err error) {
	var earlier withheld
	if err := json.Unmarshal(checks, &earlier); err != nil {
		return nil, nil, err
	}
	fill := func(text []byte, checks map[string]string) []byte {
		filled, _ := secret.Restore(string(text), func(label string) (string, bool) {
			if check := checks[label]; check != "" {
				return "withheld-" + check, true
			}
			return AnySecret(label)
		})
		return []byte(filled)
	}
	return fill(experiment, earlier.Checks), fill(in.secrets.KnownInJSON(in.e.JSON), in.secrets.Checks(earlier.Salt)), nil
}
