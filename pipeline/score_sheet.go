package pipeline

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"assay/artifacts"
	"assay/internal/lib/progress"
	"assay/internal/quality"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/pipeline/internal/inputs"
)

// scoresRole is that of a filled-in sheet among a run's sources.
const scoresRole = "scores"

// writeScoreSheet hands out the outputs that still wait for people's scores, if any do.
func writeScoreSheet(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	outputs, err := result.ReadOutputsToScore(ctx, w.Query)
	if err != nil {
		return err
	}
	var rows []quality.SheetRow
	for _, o := range outputs {
		if !o.HasScore {
			rows = append(rows, quality.SheetRow{ID: o.ID, Prompt: o.Prompt, Expected: o.Expected, Output: o.Output})
		}
	}
	if rows == nil {
		return nil
	}
	var content bytes.Buffer
	if err := quality.WriteSheet(&content, rows); err != nil {
		return err
	}
	path, err := w.WriteScoreSheet(content.Bytes())
	if err == nil {
		reporter.Printf("%d outputs wait for scores from 0 to 1. Fill in the sheet's score column, and then:\n  assay derive %s %s", len(rows), w.Info.RunID, path)
	}
	return err
}

// scoreSheet is a file of people's scores, matched with a run's outputs.
type scoreSheet struct {
	path    string
	content []byte
	// scores are by cell, and then by trial.
	scores map[string]map[int64][]row.Score
}

func readScoreSheet(ctx context.Context, run *artifacts.Run, path string) (*scoreSheet, error) {
	outputs, err := result.ReadOutputsToScore(ctx, queryOf(run))
	if err != nil {
		return nil, err
	}
	ids := map[string]bool{}
	for _, o := range outputs {
		ids[o.ID] = true
	}
	given, err := quality.ReadScores(path, func(id string) bool { return ids[id] })
	if err != nil {
		return nil, err
	}
	if len(outputs) == 0 {
		return nil, fmt.Errorf(`run %s has no output that waits for people's scores; that takes a quality set with scorer: "file"`, run.Info.RunID)
	}
	if len(given) == 0 {
		return nil, fmt.Errorf("%s has no scores; fill in its score column", path)
	}
	s := &scoreSheet{path: path, scores: map[string]map[int64][]row.Score{}}
	for _, o := range outputs {
		if score, ok := given[o.ID]; ok {
			delete(given, o.ID)
			cell, trial := o.Cell, o.Trial
			if s.scores[cell] == nil {
				s.scores[cell] = map[int64][]row.Score{}
			}
			s.scores[cell][trial] = append(s.scores[cell][trial], row.Score{Request: o.Request, Scorer: "file", Score: score})
		}
	}
	if len(given) > 0 {
		return nil, fmt.Errorf("%s: %d ids, such as %q, are not outputs of run %s; is it another run's sheet?",
			path, len(given), slices.Min(slices.Collect(maps.Keys(given))), run.Info.RunID)
	}
	s.content, err = os.ReadFile(path)
	return s, err
}

// addTo makes the sheet one of a run's sources.
func (s *scoreSheet) addTo(origin *inputs.Origin) {
	origin.Copies[len(origin.Sources)] = s.content
	origin.Sources = append(origin.Sources, inputs.Source{Path: filepath.Base(s.path), Role: scoresRole, SHA256: fmt.Sprintf("%x", sha256.Sum256(s.content))})
}

func (s *scoreSheet) record(w record.Writer) error {
	records, err := w.Cells(slices.Collect(maps.Keys(s.scores)))
	for cell, recorded := range records {
		for trial, scores := range s.scores[cell] {
			if err := recorded.Score(trial, scores); err != nil {
				return err
			}
		}
	}
	return err
}
