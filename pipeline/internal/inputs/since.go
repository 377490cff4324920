package inputs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
)

// Since tells, cell by cell, what has changed since an earlier run in all that decides a measurement.
type Since struct {
	in      *Inputs
	earlier *Earlier
	now     *row.Declaration
	// changes are by the entry that they lie in, such as "cells.NAME". Those of the whole experiment are under "".
	changes map[string][]FieldChange
	scripts map[string]bool
}

// Since takes the fields that differ between the two resolved experiments, less those that decide nothing.
// Any other field counts, so that one which is added later is never overlooked.
func (in *Inputs) Since(earlier *Earlier, changes []FieldChange) *Since {
	s := &Since{in: in, earlier: earlier, now: in.Declare(), changes: map[string][]FieldChange{}, scripts: map[string]bool{}}
	for _, c := range changes {
		var entry string
		if Under(c.Path, "cells.*", "engines.*", "routers.*") {
			entry = c.Path[0] + "." + c.Path[1]
		}
		s.changes[entry] = append(s.changes[entry], c)
	}
	return s
}

// settingsServe has the stages that read each stage's settings. The noise stage asks the quality sets' questions, and its repeats confirm a sweep.
var settingsServe = map[string][]string{
	"cold": {"cold"}, "noise": {"noise", "sweep", "race"}, "sweep": {"sweep", "race"}, "quality": {"quality", "noise"}, "fidelity": {"fidelity"},
}

// Change is the first that bears on a cell which has been through some stages, or "".
func (s *Since) Change(c *spec.Cell, stages []string) string {
	served := func(settings string) bool {
		users, known := settingsServe[settings]
		return !known || slices.ContainsFunc(users, func(stage string) bool { return slices.Contains(stages, stage) })
	}
	entries := []string{"cells." + c.Name, "engines." + c.Serving.Engine, ""}
	if router := c.Serving.Router; router != nil {
		entries = append(entries, "routers."+router.Name)
	}
	before, after := setsOf(s.earlier.Declaration, c), setsOf(s.now, c)
	for _, entry := range entries {
		for _, change := range s.changes[entry] {
			path := change.Path
			// An attached server's maxLoad also bounds the passes of the noise stage.
			boundsNoise := Under(path, "stages.sweep.maxLoad") && c.Attached() && slices.Contains(stages, "noise")
			if Under(path, "stages.*") && !served(path[1]) && !boundsNoise {
				continue
			}
			// Which sets there are is compared below.
			if Under(path, "stages.quality", "stages.fidelity") && (len(path) < 4 || path[3] == "workloads" || after[path[1]+"."+path[2]] == "") {
				continue
			}
			if path[0] == "cells" && len(path) > 2 {
				path = path[2:]
			}
			return fmt.Sprintf("%s was %.60s, and is now %.60s", strings.Join(path, "."), change.Was, change.Is)
		}
	}
	// Like an SLO, it says which loads pass, and so where the repeats are taken.
	if served("sweep") && !reflect.DeepEqual(s.earlier.Declaration.Experiment.RequiredMemoryHeadroom, s.now.Experiment.RequiredMemoryHeadroom) {
		return "its loads were chosen under another require.memoryHeadroom"
	}
	if contentOf(s.earlier.Declaration, c) != contentOf(s.now, c) {
		return "the rows of its workload have changed"
	}
	for _, change := range setChanges(before, after) {
		if served(change.Path[0]) {
			return "stages." + strings.Join(change.Path, ".") + " " + change.Is
		}
	}
	for _, script := range serverScripts(s.in.e, c) {
		if _, known := s.scripts[script]; !known {
			s.scripts[script] = s.earlier.unchanged(s.in.e, script)
		}
		if !s.scripts[script] {
			return script + " has changed"
		}
	}
	return ""
}

func contentOf(d *row.Declaration, c *spec.Cell) string {
	for _, w := range d.Workloads {
		if w.Workload == c.Workload.Name {
			return w.Content + w.Text
		}
	}
	return ""
}

// setsOf has the content of each set that applies to the cell, under a key such as "quality.NAME".
func setsOf(d *row.Declaration, c *spec.Cell) map[string]string {
	sets := map[string]string{}
	for _, e := range d.Evals {
		if e.Workload == c.Workload.Name {
			sets["quality."+e.Eval] = "#" + e.Content
		}
	}
	for _, f := range d.Fidelity {
		if f.Workload == c.Workload.Name {
			sets["fidelity."+f.Name] = "#" + f.Content
		}
	}
	return sets
}

func setChanges(before, after map[string]string) (changes []FieldChange) {
	note := func(key, what string) {
		changes = append(changes, FieldChange{Path: strings.SplitN(key, ".", 2), Is: what})
	}
	for key, content := range after {
		if before[key] == "" {
			note(key, "is new")
		} else if before[key] != content {
			note(key, "has other content")
		}
	}
	for key := range before {
		if after[key] == "" {
			note(key, "is gone")
		}
	}
	slices.SortFunc(changes, func(a, b FieldChange) int { return slices.Compare(a.Path, b.Path) })
	return changes
}
