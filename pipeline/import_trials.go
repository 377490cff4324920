package pipeline

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"assay/internal/importer"
)

// importedTrial is one benchmark of a file.
type importedTrial struct {
	*importer.Benchmark
	file        int
	path        string
	fingerprint [sha256.Size]byte
	marks       importer.Marks
	shape       importer.Shape
	cell        *importedCell
	repeat      int64
	// capped means that the load is the most that was in flight, and less than the file states.
	capped bool
}

func (m *importing) read(i int, path string) error {
	o := m.options
	benchmarks, err := importer.Read(m.format, path, importer.Options{Columns: o.Columns, TimeUnit: o.TimeUnit, LatencyUnit: o.LatencyUnit, Encoding: o.Encoding})
	if err != nil {
		return err
	}
	for _, b := range benchmarks {
		t := &importedTrial{Benchmark: b, file: i, path: path, fingerprint: b.Fingerprint(), marks: b.Marks(), shape: b.Shape()}
		for _, earlier := range m.trials {
			if earlier.fingerprint == t.fingerprint {
				return fmt.Errorf("%s has the same requests as %s; give each result once", b.Label, earlier.Label)
			}
			if n := t.marks.Shared(earlier.marks); n > 0 {
				return fmt.Errorf("%s shares %d requests with %s; give each request once", b.Label, n, earlier.Label)
			}
		}
		if err := m.settleLoad(t); err != nil {
			return fmt.Errorf("%s: %w", b.Label, err)
		}
		m.trials = append(m.trials, t)
	}
	for _, source := range []string{path, benchmarks[0].Summary} {
		if abs, err := filepath.Abs(source); err != nil {
			return err
		} else if source != "" {
			m.files = append(m.files, abs)
		}
	}
	return nil
}

// settleLoad fills in the scenario and the load from the options, which may not contradict the file.
func (m *importing) settleLoad(t *importedTrial) error {
	scenario, load := m.options.Scenario, forFile(m.options.Loads, t.file)
	if scenario != "" && t.Scenario != "" && scenario != t.Scenario {
		return fmt.Errorf("its scenario is %s, not %s; leave out --scenario", t.Scenario, scenario)
	}
	if t.Scenario = cmp.Or(t.Scenario, scenario); t.Scenario == "single-stream" {
		t.Load = cmp.Or(t.Load, 1)
	}
	if load != 0 && t.Load != 0 && load != t.Load {
		return fmt.Errorf("its load is %g, not %g; correct --load, or leave it out", t.Load, load)
	}
	stated, scenarioKnown := t.Load != 0, t.Scenario != ""
	switch t.Load = cmp.Or(t.Load, load); {
	case t.Load == 0:
		t.Note("unknown_load", "the load is unknown, so there is no curve, capacity or cost; give it with --load")
		if t.Scenario == "" {
			t.Scenario = "concurrent"
			t.Note("unknown_scenario", "the scenario is unknown and was taken for concurrent, so a growing backlog cannot be seen; give it with --scenario")
		}
	case t.Scenario == "":
		return errors.New("the file does not say what its load counts; pass --scenario server for requests a second, or --scenario concurrent for streams")
	case t.Scenario != "server" && t.Load != math.Trunc(t.Load), t.Scenario == "single-stream" && t.Load != 1:
		return fmt.Errorf("a load of %g does not fit the scenario %s; for requests a second pass --scenario server", t.Load, t.Scenario)
	}
	if how := t.Idle(); how != "" && scenarioKnown {
		return fmt.Errorf("%s; put each session in a file of its own, or for arrivals at a rate pass --scenario server", how)
	}
	return t.holdLoad(stated)
}

// holdLoad holds the load against the timestamps. A flag can be corrected, but what the file states can only be qualified.
func (t *importedTrial) holdLoad(stated bool) error {
	how, peak := t.Contradiction(), t.Unreached()
	if peak > 0 {
		how = fmt.Sprintf("at most %g requests were in flight, never %g", peak, t.Load)
	}
	switch {
	case how == "":
	case stated && peak > 0:
		t.Note("load_not_reached", "%s as the file states, so the load is taken for %g", how, peak)
		t.Load, t.capped = peak, true
	case stated:
		t.Note("load_not_held", "the tool did not hold its load: %s", how)
	default:
		return fmt.Errorf("%s; check --scenario, and that --load follows the order of the files (a shell sorts 12 before 4)", how)
	}
	return nil
}
