package pipeline

import (
	"context"
	"errors"
	"testing"

	"assay/internal/batch"
	"assay/internal/record"
)

// pausedWriter is that of a coordinator whose lock another process takes, once lost is set.
type pausedWriter struct {
	record.Writer
	lost error
}

func (w *pausedWriter) Superseded() error { return w.lost }

func TestACoordinatorThatWasTakenOverCancelsNothing(t *testing.T) {
	errTakenOver := errors.New("taken over")
	for _, want := range []error{errTakenOver, context.Canceled} {
		f := &fakeCluster{lab: newLab(t), play: func(*fakeJob) {}}
		r := f.runner(f.experiment(onCluster+f.servers("a", "b")), Options{Only: []string{"warm"}, Jobs: 1})
		if err := r.prepare(); err != nil {
			t.Fatal(err)
		}
		w := must(r.create(f.store, nil, nil))
		paused := &pausedWriter{Writer: w.Writer}
		w.Writer = paused
		ctx, interrupt := context.WithCancel(t.Context())
		f.onList = func() error {
			if len(f.jobs) == 1 {
				// The other process has submitted the second cell.
				paused.lost = errTakenOver
				_, _ = f.Submit(ctx, batch.Job{Name: f.jobs[0].spec.Prefix + "2-1"})
			}
			// The second condition only keeps a coordinator that never notices from running for ever.
			if paused.lost != nil && errors.Is(want, context.Canceled) || f.lists > 5 {
				interrupt()
			}
			return nil
		}
		if err := r.measure(ctx, w, quiet(t)); !errors.Is(err, want) || len(f.alive()) != 2 {
			t.Errorf("got %v, want %v, and %d of 2 jobs are left", err, want, len(f.alive()))
		}
		interrupt()
		w.Close()
	}
}
