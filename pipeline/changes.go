package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/lib/secret"
	"assay/internal/row"
)

const maxChanges = 8

// unchanged holds the job's inputs against those of an earlier run, and names each field that differs and is not exempt.
func (j *job) unchanged(earlier *artifacts.Run, exempt func(path []string) bool) error {
	then, current, err := j.standIns(earlier)
	if err != nil {
		return err
	}
	stored, err := storedExperiment(earlier, then)
	if err != nil {
		return err
	}
	now, _ := secret.Restore(string(j.secrets.KnownInJSON(j.JSON)), current)
	var before, after map[string]any
	if err := errors.Join(json.Unmarshal(stored.JSON, &before), json.Unmarshal([]byte(now), &after)); err != nil {
		return err
	}
	var changes, inCells []error
	differences(nil, before, after, func(path []string, was, is any) {
		change := func() error { return j.Errorf(path, "was %s, and is now %s", describe(was), describe(is)) }
		switch {
		case exempt(path):
		case path[0] != "cells":
			changes = append(changes, change())
		case len(inCells) < maxChanges:
			inCells = append(inCells, change())
		}
	})
	// A change to the matrix comes back in each cell that has it.
	if changes == nil {
		changes = inCells
	}
	if changes == nil {
		d, err := declarationOf(earlier)
		if err != nil {
			return err
		}
		changes = append(j.changedData(d, exempt, !earlier.Sealed()), j.changedFiles(earlier)...)
	}
	return errors.Join(changes[:min(len(changes), maxChanges)]...)
}

func differences(path []string, was, is any, report func(path []string, was, is any)) {
	before, wasStruct := was.(map[string]any)
	after, isStruct := is.(map[string]any)
	if !wasStruct || !isStruct {
		if !reflect.DeepEqual(was, is) {
			report(path, was, is)
		}
		return
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		differences(append(slices.Clone(path), key), before[key], after[key], report)
	}
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "not set"
	case map[string]any:
		return "set"
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func (j *job) changedData(before *row.Declaration, exempt func([]string) bool, sameScorers bool) []error {
	var changes []error
	changed := func(path ...string) {
		if !exempt(path) {
			changes = append(changes, j.Errorf(path, "the file's content has changed"))
		}
	}
	after := j.declare()
	if !slices.EqualFunc(before.Cells, after.Cells, func(a, b row.Cell) bool { return a.Cell == b.Cell }) {
		return []error{fmt.Errorf("--cells: the run has %d cells, and %q picks others; leave the flag out", len(before.Cells), j.Options.Cells)}
	}
	for _, w := range after.Workloads {
		if !slices.ContainsFunc(before.Workloads, func(was row.Workload) bool { return was.Workload == w.Workload && was.Content == w.Content }) {
			changed("matrix", "workload", w.Workload)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.inputs.sets)) {
		if copyItems(&row.Declaration{}, name, j.inputs.sets[name]) != copyItems(&row.Declaration{}, name, restoreItems(before, name)) {
			changed("stages", "quality", name, "dataset")
		}
	}
	for _, was := range before.Evals {
		if sameScorers && was.Setting != j.inputs.settings[was.Eval] {
			changed("stages", "quality", was.Eval, "command")
		}
	}
	if !slices.Equal(before.Mixes, after.Mixes) {
		changed("stages", "composite", "mixes")
	}
	return changes
}

// changedFiles looks at local checkpoints, and at the scripts that launch servers.
func (j *job) changedFiles(earlier *artifacts.Run) []error {
	var p problems
	for _, source := range earlier.Info.Sources {
		now := j.inputs.checkpoints[source.Path]
		for _, c := range j.cells {
			if source.Role == "checkpoint" && c.Checkpoint.Path == source.Path && now != "" && now != source.SHA256 {
				p.add(j.Experiment, []string{"cells", c.Name, "checkpoint", "path"}, "%s is not the file that was measured, whose SHA-256 is %s", source.Path, source.SHA256)
			}
			if source.Role == "data" && slices.ContainsFunc(j.serverScripts(c), func(name string) bool { return j.relative(j.Path(name)) == source.Path }) {
				if sum, _ := hashPath(j.Path(source.Path)); sum != source.SHA256 {
					p.add(j.Experiment, c.Path("serving"), "%s has changed", source.Path)
				}
			}
		}
	}
	return p.errors
}

// under reports whether path lies at or below one of the patterns, in which * stands for any one name.
func under(path []string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parts := strings.Split(pattern, ".")
		return len(path) >= len(parts) && slices.EqualFunc(parts, path[:len(parts)], func(want, got string) bool { return want == "*" || want == got })
	})
}
