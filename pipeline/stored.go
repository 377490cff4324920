package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/secret"
	"assay/internal/record"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// These read back what a stored run was made from.

func queryOf(run *artifacts.Run) row.Query {
	return func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := run.Query(ctx, sql)
		return (*row.Table)(table), err
	}
}

func sourcesOf(run *artifacts.Run) (sources []inputs.Source) {
	for _, source := range run.Info.Sources {
		sources = append(sources, inputs.Source(source))
	}
	return sources
}

func inputsOf(run *artifacts.Run) (*inputs.Earlier, error) {
	earlier := &inputs.Earlier{Sealed: run.Sealed(), Sources: sourcesOf(run), Declaration: &row.Declaration{}}
	return earlier, run.Declared(earlier.Declaration)
}

// originOf gives a run of a stored experiment the commit and the sources of the run that stored it.
func originOf(run *artifacts.Run) (*inputs.Origin, error) {
	earlier, err := inputsOf(run)
	if err != nil {
		return nil, err
	}
	originals, err := originalsOf(run)
	if err != nil {
		return nil, err
	}
	e := earlier.Declaration.Experiment
	origin := &inputs.Origin{Commit: run.Info.Commit, Remote: run.Info.Remote, NoCommit: e.NoCommit, Uncommitted: e.Uncommitted, Copies: map[int][]byte{}}
	for i, source := range earlier.Sources {
		if source.Role == scoresRole {
			continue
		}
		if content, ok := originals.Copies[i]; ok {
			origin.Copies[len(origin.Sources)] = content
		}
		origin.Sources = append(origin.Sources, source)
	}
	return origin, nil
}

func imported(run *artifacts.Run) bool { return slices.Contains(run.Info.Stages, importStage) }

func originalsOf(run *artifacts.Run) (originals record.Originals, err error) {
	if imported(run) {
		return originals, fmt.Errorf("run %s was imported, so it keeps no experiment; for another SLO or price, run `assay import` on its files again", run.Info.RunID)
	}
	err = run.Originals(&originals)
	return originals, err
}

// experimentOf reads the experiment that a run keeps, with its secrets from fill.
func experimentOf(run *artifacts.Run, fill func(label string) (string, bool)) (*spec.Experiment, error) {
	originals, err := originalsOf(run)
	if err != nil {
		return nil, err
	}
	text, missing := secret.Restore(string(originals.Resolved), fill)
	if missing != nil {
		return nil, fmt.Errorf("secrets were left out of the stored experiment; give them in %s%s", secretPrefix, strings.Join(missing, ", "+secretPrefix))
	}
	return parseResolved([]byte(text))
}

func parseResolved(text []byte) (*spec.Experiment, error) {
	e, err := cue.Parse("resolved.json", text)
	if err != nil {
		return nil, err
	}
	return spec.Open(e), nil
}

// changesSince names each of the runner's inputs that differs from a run's, and is not exempt.
func changesSince(run *artifacts.Run, r *runner, exempt func(path []string) bool) error {
	originals, err := originalsOf(run)
	if err != nil {
		return err
	}
	before, after, err := r.inputs.SecretPlaceholders(originals.Resolved, originals.Withheld)
	if err != nil {
		return fmt.Errorf("run %s keeps no experiment: %w", run.Info.RunID, err)
	}
	// Today's schema fills in the fields that have been added since.
	stored, err := parseResolved(before)
	if err != nil {
		return err
	}
	earlier, err := inputsOf(run)
	if err != nil {
		return err
	}
	if err = r.inputs.Changes(earlier, stored.JSON, after, exempt); errors.Is(err, inputs.ErrOtherCells) {
		return fmt.Errorf("--cells: the run has %d cells, and %q picks others; leave the flag out", len(earlier.Declaration.Cells), r.options.Cells)
	}
	return err
}
