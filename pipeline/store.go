package pipeline

import (
	"context"
	"maps"
	"slices"

	"assay/artifacts"
	"assay/internal/lib/progress"
	"assay/internal/record"
	"assay/internal/row"
	"assay/pipeline/internal/inputs"
)

// writer is a run that is being recorded.
type writer struct {
	*artifacts.Run
	record.Writer
}

func (w *writer) Close() { w.Writer.Close() }

func createRun(store *artifacts.Store, info artifacts.Info, d *row.Declaration, origin *inputs.Origin, originals record.Originals, parent *artifacts.Run, u *reuse) (*writer, error) {
	info.Commit, info.Remote, info.Dirty = origin.Commit, origin.Remote, len(origin.Uncommitted) > 0
	for _, source := range origin.Sources {
		info.Sources = append(info.Sources, artifacts.Source(source))
	}
	d.Experiment.NoCommit, d.Experiment.Uncommitted, d.Experiment.Dirty = origin.NoCommit, origin.Uncommitted, info.Dirty
	originals.Copies = origin.Copies
	if u != nil && len(u.cells) > 0 {
		info.Reused = u.runs()
		return writing(store.CreateReusing(info, d, &originals, u.from, slices.Collect(maps.Keys(u.cells))))
	}
	return writing(store.Create(info, d, &originals, parent))
}

func writing(run *artifacts.Run, w record.Writer, err error) (*writer, error) {
	if err != nil {
		return nil, err
	}
	return &writer{run, w}, nil
}

// keepOrDiscard closes a run that holds no measurement of its own. After a failure
// nothing could resume it, and it would only stand as the latest run.
func keepOrDiscard(store *artifacts.Store, w *writer, failure error) (*artifacts.Run, error) {
	if failure != nil {
		w.Discard()
		return nil, failure
	}
	w.Close()
	return store.Open(w.Location())
}

// seal hands out the outputs that still wait for people's scores, and then seals the run.
func seal(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	if err := writeScoreSheet(ctx, w, reporter); err != nil {
		return err
	}
	return w.Seal(ctx)
}
