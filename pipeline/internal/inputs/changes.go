package inputs

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/workload"
)

const maxChanges = 8

// ErrOtherCells is the change that no field explains.
var ErrOtherCells = errors.New("the run has other cells")

// Changes holds the inputs against an earlier run's, and names each field that differs and is not exempt.
// The two experiments are resolved, with placeholders for their secrets. If none does, questions whose file is unchanged become that run's.
func (in *Inputs) Changes(earlier *Earlier, was, is []byte, exempt func(path []string) bool) error {
	var before, after map[string]any
	if err := errors.Join(json.Unmarshal(was, &before), json.Unmarshal(is, &after)); err != nil {
		return err
	}
	var changes, inCells []error
	differences(nil, before, after, func(path []string, was, is any) {
		change := func() error { return in.e.Errorf(path, "was %s, and is now %s", describe(was), describe(is)) }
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
		in.keepItemsOf(earlier)
		changes = append(in.changedData(earlier, exempt), in.ChangedFiles(earlier.Sources)...)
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

// unchanged reports whether a data file has the bytes that it had for the run.
func (earlier *Earlier) unchanged(e *spec.Experiment, name string) bool {
	return slices.ContainsFunc(earlier.Sources, func(s Source) bool { return s.Role == "data" && s.Path == relative(e, name) && !s.Changed(e) })
}

// keepsRowsOf reports whether today's reader makes other prompts of the bytes that the earlier run read, or finds
// sessions or a fault where that found plain rows. The run goes on with what it measured.
func (r Reader) keepsRowsOf(w spec.Workload, now *workload.Workload, fault error) bool {
	return slices.ContainsFunc(r.Earlier.Declaration.Workloads, func(was row.Workload) bool {
		return was.Workload == w.Name &&
			(!was.RecordedSessions && (fault != nil || now.Sessions != nil) || fault == nil && now.Scripts != nil && now.Content() != was.Content)
	}) && r.Earlier.unchanged(r.Experiment, w.Trace+w.Prompts)
}

// keepItemsOf takes questions from an earlier run's copy, where today's reader makes others of the same bytes.
func (in *Inputs) keepItemsOf(earlier *Earlier) {
	unchanged := func(name string) bool { return earlier.unchanged(in.e, name) }
	for _, was := range earlier.Declaration.Evals {
		// Another scorer may read other answers.
		q, declared := in.e.Stages.Quality[was.Eval]
		if !declared || (q.Scorer == "json") != (was.Scorer == "json") || copyItems(&row.Declaration{}, was.Eval, in.sets[was.Eval]) == was.Content {
			continue
		}
		if kept := restoreSet(earlier.Declaration, was.Eval); kept.Items != nil && unchanged(q.Dataset) && (q.Answers == "" || unchanged(q.Answers)) {
			in.sets[was.Eval], in.setNotes[was.Eval] = kept.Items, kept.Notes
		}
	}
}

func (in *Inputs) changedData(earlier *Earlier, exempt func([]string) bool) []error {
	var changes []error
	changed := func(path ...string) {
		if !exempt(path) {
			changes = append(changes, in.e.Errorf(path, "the file's content has changed"))
		}
	}
	before, after := earlier.Declaration, in.Declare()
	if !slices.EqualFunc(before.Cells, after.Cells, func(a, b row.Cell) bool { return a.Cell == b.Cell }) {
		return []error{ErrOtherCells}
	}
	for _, w := range after.Workloads {
		if !slices.ContainsFunc(before.Workloads, func(was row.Workload) bool { return was.Workload == w.Workload && was.Content == w.Content }) {
			changed("matrix", "workload", w.Workload)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.sets)) {
		if copyItems(&row.Declaration{}, name, in.sets[name]) != copyItems(&row.Declaration{}, name, restoreItems(before, name)) {
			changed("stages", "quality", name, in.changedField(name, before))
		}
	}
	for _, was := range before.Evals {
		// A sealed run is scored again into a derived one.
		if !earlier.Sealed && was.Setting != in.Settings[was.Eval] {
			changed("stages", "quality", was.Eval, "command")
		}
	}
	for _, f := range after.Fidelity {
		if !slices.ContainsFunc(before.Fidelity, func(was row.Fidelity) bool { return was.Name == f.Name && was.Content == f.Content }) {
			changed("stages", "fidelity", f.Name, "prompts")
		}
	}
	sameShare := func(a, b row.Mix) bool {
		return a.Mix == b.Mix && a.Bucket == b.Bucket && a.OutputTokens == b.OutputTokens && a.Weight == b.Weight
	}
	if !slices.EqualFunc(before.Mixes, after.Mixes, sameShare) {
		changed("stages", "composite", "mixes")
	}
	return changes
}

// ChangedFiles looks at local checkpoints, and at the scripts that launch servers.
func (in *Inputs) ChangedFiles(earlier []Source) []error {
	var p Problems
	for _, source := range earlier {
		now := in.Checkpoints[source.Path]
		for _, c := range in.cells {
			if source.Role == "checkpoint" && c.Checkpoint.Path == source.Path && now != "" && now != source.SHA256 {
				p.Add(in.e, []string{"cells", c.Name, "checkpoint", "path"}, "%s is not the file that was measured, whose SHA-256 is %s", source.Path, source.SHA256)
			}
			if source.Role == "data" && slices.ContainsFunc(serverScripts(in.e, c), func(name string) bool { return relative(in.e, name) == source.Path }) {
				if source.Changed(in.e) {
					p.Add(in.e, c.Path("serving"), "%s has changed", source.Path)
				}
			}
		}
	}
	return p.Errors
}

// Under reports whether path lies at or below one of the patterns, in which * stands for any one name.
func Under(path []string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		parts := strings.Split(pattern, ".")
		return len(path) >= len(parts) && slices.EqualFunc(parts, path[:len(parts)], func(want, got string) bool { return want == "*" || want == got })
	})
}
