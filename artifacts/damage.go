package artifacts

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
)

const mendRun = "restore it from a copy or an archive, or move its folder out of the store"

// Hashing a raw file up to this size costs little more than opening it. A store may hold gigabytes of larger ones.
const quickToHash = 64 << 10

// Damage says, for each of the runs, why its tables cannot be relied on, or has nil. It is far quicker than Verify: of a large raw
// file it checks only that it is there and whole, and it looks at nothing that a query does not read. An unsealed run has none.
// In a bucket it checks that no file is missing or added. Each is held against its hash when a query fetches it.
func Damage(runs ...*Run) []error { return damageOf(runs, quickToHash) }

func damageOf(runs []*Run, hashUpTo int64) []error {
	found := make([]error, len(runs))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	if anyRemote(runs) {
		checks.SetLimit(remoteRunsAtOnce)
	}
	for i, run := range runs {
		checks.Go(func() error {
			found[i] = run.damaged(run.checkTables(hashUpTo))
			return nil
		})
	}
	_ = checks.Wait()
	return found
}

// damaged words a fault of the run's files, if it is one.
func (r *Run) damaged(fault error) error {
	if fault == nil || storage.Unavailable(fault) {
		return fault
	}
	return fmt.Errorf("run %s is damaged: %w; %s (%s)", r.Info.RunID, fault, mendRun, r.Location())
}

// Survey gives the Status of each of a store's runs, and in damage what Damage finds, which makes a run "damaged".
// Runs in a bucket are not searched for damage, which would take several more requests for each.
func Survey(runs ...*Run) (statuses []string, damage, err error) {
	if statuses, err = statusesOf(runs); err != nil || anyRemote(runs) {
		return statuses, nil, err
	}
	found := Damage(runs...)
	for i, run := range runs {
		if found[i] != nil && len(run.Retractions) == 0 {
			statuses[i] = "damaged"
		}
	}
	return statuses, errors.Join(found...), nil
}

func statusesOf(runs []*Run) ([]string, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	statuses := make([]string, len(runs))
	return statuses, storage.Each(runs[0].files, runs, func(i int, run *Run) (err error) {
		statuses[i], err = run.status()
		return err
	})
}

func (r *Run) checkTables(hashUpTo int64) error {
	if !r.Sealed() {
		return nil
	}
	sums, err := r.sealedSums()
	if err != nil {
		return err
	}
	for _, folder := range []string{layout.Tables, layout.Interim, layout.Raw, layout.Inherited, layout.Copied} {
		names, err := r.list(folder)
		if err != nil {
			return err
		}
		limit := hashUpTo
		if folder == layout.Tables || folder == layout.Interim {
			limit = math.MaxInt64
		}
		for _, name := range names {
			if err := r.checkFile(name, sums[name], limit); err != nil {
				return fmt.Errorf("%s %w", name, err)
			}
			delete(sums, name)
		}
		for _, name := range slices.Sorted(maps.Keys(sums)) {
			if strings.HasPrefix(name, folder+"/") {
				return fmt.Errorf("%s is missing", name)
			}
		}
	}
	return nil
}

const parquetEnd = "PAR1"

var errChangedFile = errors.New("was changed or cut short")

func (r *Run) checkFile(name, sealedAs string, hashUpTo int64) error {
	switch {
	case !strings.HasSuffix(name, ".parquet"):
		return nil
	case sealedAs == "":
		return errors.New("was added")
	case r.remote != nil:
		return r.remote.faultOf(name)
	}
	f, err := r.files.Open(name)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	defer f.Close()
	info, err := f.Stat()
	if at, ok := f.(io.ReaderAt); ok && err == nil && info.Size() > hashUpTo {
		end := make([]byte, len(parquetEnd))
		if _, _ = at.ReadAt(end, info.Size()-int64(len(end))); string(end) != parquetEnd {
			return errors.New("is cut short")
		}
		return nil
	}
	if sum, err := durable.HashOf(f); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	} else if sum != sealedAs {
		return errChangedFile
	}
	return nil
}
