package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"assay/artifacts"
	"assay/internal/lib/progress"
	"assay/internal/quality"
	"assay/internal/record"
	"assay/internal/row"
)

// sheetQuery lists the outputs that people are to score. An id hides its cell, so that they score blind,
// and it is bound to the run that measured the output, so that one run's sheet fits no other.
const sheetQuery = `
	select 'o' || left(sha256(concat_ws('/', o.run_id, o.cell, o.trial, o.request)), 12) as id,
		o.cell, o.trial, o.request, i.prompt, array_to_string(i.expected, ' | ') as expected, o.output,
		(o.cell, o.trial, o.request) in (select cell, trial, request from scores where scorer = 'file') as has_score
	from outputs o
	join trials t using (cell, trial)
	join declared_cells c using (cell)
	join declared_evals e using (workload, eval)
	join items i using (eval, item)
	where t.stage = 'quality' and t.status = 'complete' and e.scorer = 'file' and o.outcome = 'ok'
	order by o.eval, o.item, id`

// seal hands out the outputs that still wait for people's scores, and then seals the run.
func (j *job) seal(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	outputs, err := w.Ask(ctx, sheetQuery)
	if err != nil {
		return err
	}
	var rows []quality.SheetRow
	for _, o := range outputs {
		if !o.Is("has_score") {
			rows = append(rows, quality.SheetRow{ID: o.Text("id"), Prompt: o.Text("prompt"), Expected: o.Text("expected"), Output: o.Text("output")})
		}
	}
	if rows != nil {
		var content bytes.Buffer
		if err := quality.WriteSheet(&content, rows); err != nil {
			return err
		}
		path, err := w.Handout("sheet.csv", content.Bytes())
		if err != nil {
			return err
		}
		reporter.Printf("%d outputs wait for scores from 0 to 1. Fill in the sheet's score column, and then:\n  assay derive %s %s", len(rows), w.Info.RunID, path)
	}
	return w.Seal(ctx)
}

// sheet is a file of people's scores, matched with a run's outputs.
type sheet struct {
	path    string
	content []byte
	// scores are by cell, and then by trial.
	scores map[string]map[int64][]row.Score
}

func readSheet(ctx context.Context, run *artifacts.Run, path string) (*sheet, error) {
	given, err := quality.ReadScores(path)
	if err != nil {
		return nil, err
	}
	outputs, err := run.Query(ctx, sheetQuery)
	if err != nil {
		return nil, err
	}
	if len(outputs.Rows) == 0 {
		return nil, fmt.Errorf(`run %s has no output that waits for people's scores; that takes a quality set with scorer: "file"`, run.Info.RunID)
	}
	if len(given) == 0 {
		return nil, fmt.Errorf("%s has no scores; fill in its score column", path)
	}
	s := &sheet{path: path, scores: map[string]map[int64][]row.Score{}}
	for _, o := range outputs.Records() {
		if score, ok := given[o.Text("id")]; ok {
			delete(given, o.Text("id"))
			cell, trial := o.Text("cell"), int64(o.Number("trial"))
			if s.scores[cell] == nil {
				s.scores[cell] = map[int64][]row.Score{}
			}
			s.scores[cell][trial] = append(s.scores[cell][trial], row.Score{Request: int64(o.Number("request")), Scorer: "file", Score: score})
		}
	}
	if len(given) > 0 {
		return nil, fmt.Errorf("%s: %d ids, such as %q, are not outputs of run %s; is it another run's sheet?",
			path, len(given), slices.Min(slices.Collect(maps.Keys(given))), run.Info.RunID)
	}
	s.content, err = os.ReadFile(path)
	return s, err
}

func (s *sheet) record(cell string, ledger record.Ledger) error {
	for trial, scores := range s.scores[cell] {
		if err := ledger.Score(trial, scores); err != nil {
			return err
		}
	}
	return nil
}
