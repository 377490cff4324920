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

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
)

const mendRun = "restore it from a copy or an archive, or move its folder out of the store"

// Hashing a raw file up to this size costs little more than opening it. A store may hold gigabytes of larger ones.
const quickToHash = 64 << 10

// Damage says, for each of the runs, why its tables cannot be relied on, or has nil. It is far quicker than Verify: of a large raw
// file it checks only that it is there and whole, and it looks at nothing that a query does not read. An unsealed run has none.
func Damage(runs ...*Run) []error { return damageOf(runs, quickToHash) }

func damageOf(runs []*Run, hashUpTo int64) []error {
	found := make([]error, len(runs))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, run := range runs {
		checks.Go(func() error {
			if err := run.checkTables(hashUpTo); err != nil {
				found[i] = fmt.Errorf("run %s is damaged: %w; %s (%s)", run.Info.RunID, err, mendRun, run.files.Location("."))
			}
			return nil
		})
	}
	_ = checks.Wait()
	return found
}

func (r *Run) checkTables(hashUpTo int64) error {
	if !r.Sealed() {
		return nil
	}
	sums, err := bag.Listed(r.files)
	if err != nil {
		return err
	}
	for _, folder := range []string{layout.Tables, layout.Raw, layout.Inherited} {
		names, err := storage.List(r.files, folder)
		if err != nil {
			return err
		}
		limit := hashUpTo
		if folder == layout.Tables {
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

func (r *Run) checkFile(name, sealedAs string, hashUpTo int64) error {
	if !strings.HasSuffix(name, ".parquet") {
		return nil
	} else if sealedAs == "" {
		return errors.New("was added")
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
		return errors.New("was changed or cut short")
	}
	return nil
}
