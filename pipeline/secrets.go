package pipeline

import (
	"encoding/json"
	"maps"
	"os"
	"slices"

	"assay/cue"
	"assay/internal/secret"
)

// secretsOf finds every secret of an experiment, those of skipped cells too: its files are stored whole.
// The environment's come last, so that the marks in a stored experiment do not depend on it.
func secretsOf(e *cue.Experiment) *secret.Set {
	// Here the cells are read again from the whole matrix, since e.Cells leaves out the skipped ones.
	var whole struct {
		Cells   map[string]*cue.Cell  `json:"cells"`
		Engines map[string]cue.Engine `json:"engines"`
	}
	_ = json.Unmarshal(e.JSON(), &whole)
	set := &secret.Set{}
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(whole.Cells)) {
		c := whole.Cells[name]
		s := c.Serving
		set.Scan(s.URL)
		set.AddArgs(slices.Concat(s.Wrap, s.Command))
		for _, flags := range []map[string]any{c.Precision.Flags, s.Flags, c.Flags} {
			set.AddArgs((&cue.Cell{Flags: flags}).Args())
		}
		for _, variable := range slices.Sorted(maps.Keys(s.Env)) {
			set.AddEnv(variable, s.Env[variable])
		}
		set.AddFields("", s.Body)
		variables = append(variables, s.APIKeyEnv)
	}
	for _, name := range slices.Sorted(maps.Keys(whole.Engines)) {
		set.AddArgs(whole.Engines[name].Command)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Stages.Quality)) {
		set.AddArgs(e.Stages.Quality[name].Command)
	}
	for _, note := range append([]string{e.Description}, e.Notes...) {
		set.Scan(note)
	}
	for _, name := range variables {
		set.Add(name, os.Getenv(name))
	}
	set.AddInherited(os.Environ())
	return set
}
