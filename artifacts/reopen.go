package artifacts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"assay/internal/lib/durable"
	"assay/internal/record"
)

// reopen goes on with an unsealed run of this store, and clears away what a crash left half done.
// With a claim, others may be writing the run too, and only the claimed cells' files are touched.
func (s *Store) reopen(run *Run, claim *record.Claim) (*writer, error) {
	if run.Info.Format != formatVersion || run.Info.Method != methodVersion {
		return nil, fmt.Errorf("run %s was begun by assay %s, with another format or method; resume it with that version", run.Info.RunID, run.Info.Tool)
	}
	if claim != nil && claim.Lease != nil {
		return run.join(claim)
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	w := &writer{Run: run, lock: s.lock(run.Info.RunID)}
	// Listing the runs takes each lock for an instant, so one refusal proves nothing.
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if _, err := w.lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("run %s is still going on in another process; wait for it, or stop it", run.Info.RunID)
	} else if err != nil {
		return nil, durable.Wrap(w.lock.Path(), err)
	}
	if run.Sealed() {
		w.Close()
		return nil, fmt.Errorf("run %s has just finished", run.Info.RunID)
	}
	var err error
	if claim == nil {
		err = w.tidy()
	} else {
		err = w.tidyCells(claim.Cells)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// join makes the writer of a batch job. Its folder is the lease, where the rows lead into the run and the logs
// do not: a log stays open, so nothing could stop a job that outlives its lease from adding to it.
func (r *Run) join(claim *record.Claim) (*writer, error) {
	if r.Sealed() {
		return nil, fmt.Errorf("run %s is sealed", r.Info.RunID)
	}
	for _, folder := range []string{"raw", "inherited"} {
		if err := claim.Lease.Link(filepath.Join("data", folder), filepath.Join(r.dir, "data", folder)); err != nil {
			return nil, err
		}
	}
	w := &writer{Run: &Run{Info: r.Info, store: r.store, dir: claim.Lease.Dir()}, lease: claim.Lease}
	w.attach = w.attachTables
	return w, w.tidyCells(claim.Cells)
}

// tidyCells removes the cells' files whose completing record never came, which a later record of the same number would adopt.
// An unfinished file does not say whose it is, so it waits for Seal.
func (w *writer) tidyCells(cells []string) error {
	keys := map[string]bool{}
	for _, cell := range cells {
		keys[cellKey(cell)] = true
	}
	raw := filepath.Join(w.dir, "data", "raw")
	durable.RefreshBelow(raw)
	for table := range completedBy {
		for _, path := range parquetIn(filepath.Join(raw, table)) {
			if key, _, _ := strings.Cut(filepath.Base(path), "."); keys[key] && orphan(path) {
				if err := os.Remove(path); err != nil {
					return durable.Wrap(path, err)
				}
			}
		}
	}
	return nil
}
