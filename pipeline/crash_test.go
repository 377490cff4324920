package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"assay/artifacts"
	"assay/internal/lib/durable"
)

func beforeEachStep(t *testing.T, hook func() error) (undo func()) {
	usual := durable.BeforeStep
	durable.BeforeStep = hook
	undo = func() { durable.BeforeStep = usual }
	t.Cleanup(undo)
	return undo
}

// rawFiles lists what counts in a run, once Reopen has cleared away the rest.
func rawFiles(run *artifacts.Run) string {
	var names []string
	_ = fs.WalkDir(os.DirFS(run.Dir()), "data", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			names = append(names, path)
		}
		return nil
	})
	return strings.Join(names, "\n")
}

// A copy of the store taken before a write step is what a crash at that step would leave.
func TestACrashAtAnyWriteStepLosesAndRepeatsNothing(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	l.write("q.csv", "question,answer\nfirst,7\nsecond,8\n")
	e := l.experiment(attachedTo("s", server.start(t)) + `stages: quality: q: {dataset: "q.csv", scorer: "number", maxOutput: 2}`)
	var images []string
	undo := beforeEachStep(t, func() error {
		images = append(images, filepath.Join(l.dir, fmt.Sprint("image", len(images))))
		return os.CopyFS(images[len(images)-1], os.DirFS(filepath.Join(l.dir, "store")))
	})
	l.opened(Run(t.Context(), l.store, e, only("sweep", "quality")))
	undo()
	const allRequests = 4 + 4 + 2

	resumed := map[string]bool{}
	for step, image := range images {
		store := must(artifacts.NewStore(image))
		runs, err := store.Runs()
		if err != nil {
			t.Fatalf("step %d: a reader sees half a run: %v", step, err)
		}
		if len(runs) == 0 {
			continue
		}
		// Many steps leave the same thing once the leftovers are gone, and one resume serves them all.
		must(writing(store.Reopen(runs[0], nil))).Close()
		state := rawFiles(runs[0])
		if resumed[state] {
			continue
		}
		resumed[state] = true
		kept := must(runs[0].Query(t.Context(), "select count(*) from requests")).Rows[0][0].(int64)
		runs[0].Close()
		server.requests.Store(0)
		run := l.opened(Run(t.Context(), store, e, Options{Resume: true}))
		if sent := server.requests.Load(); sent != allRequests-kept {
			t.Errorf("step %d: %d requests were kept, and resuming sent %d of %d", step, kept, sent, allRequests)
		}
		l.want(run, `select (select status from runs), (select list(requests) from points), (select count(*) from requests),
			(select count(*) from scores), (select score from quality)`, "complete [4 4] 10 2 0.5")
	}
	// The run is begun, and then has a provision, three trials, their scores and a finish.
	if len(resumed) != 7 || len(images) < 100 {
		t.Errorf("%d steps left %d states, want 7", len(images), len(resumed))
	}
}

func TestAFullDiskStopsTheRunAndLosesNothing(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	e := l.experiment(attachedTo("s", server.start(t)))
	undo := beforeEachStep(t, func() error {
		if server.requests.Load() > 4 {
			return syscall.ENOSPC
		}
		return nil
	})
	run, err := Run(t.Context(), l.store, e, only("sweep"))
	undo()
	l.wantError(err, "cannot write", "the disk is full")
	if errors.As(err, &InputError{}) || l.opened(run, nil).Status() != "interrupted" {
		t.Errorf("the run is %s after %#v", run.Status(), err)
	}
	l.want(l.opened(Run(t.Context(), l.store, e, Options{Resume: true})), "select load, requests from points", "1 4; 2 4")
}

func TestAnUnwritableStoreIsRefusedBeforeAnyRequest(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	store := must(artifacts.NewStore(filepath.Join(l.write("file", ""), "store")))
	_, err := Run(t.Context(), store, l.experiment(attachedTo("s", server.start(t))), only("warm"))
	l.wantError(err, "cannot write", "not a directory")
	if !errors.As(err, &InputError{}) || server.requests.Load() > 0 {
		t.Errorf("%d requests, and %#v", server.requests.Load(), err)
	}
}
