package artifacts

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/artifacts/internal/storage"
	"assay/internal/lib/testenv"
	"assay/internal/result"
)

func sealedLargeRun(t testing.TB, cells, requests int) *Run {
	w, err := largeRun(emptyStore(t), cells, fullSearch(), requests)
	succeed(t, err)
	defer w.Close()
	succeed(t, w.Seal(t.Context()))
	return w.Run
}

func bytesUnder(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// The copies also hold one run_id in all their files, on which a join of eight tables would make 8⁸ rows of each one.
func TestHistoryTakesLittleDiskHoweverManyRequests(t *testing.T) {
	const runs = 8
	var fetched, stored []int64
	for _, requests := range []int{900, 45_000} {
		run, folder, cache, scratch := sealedLargeRun(t, 1, requests), emptyStore(t), t.TempDir(), t.TempDir()
		for i := range runs {
			copyAs(t, folder, run, fmt.Sprintf("%040x", i))
		}
		bucket, err := NewStore("memory://" + cache)
		succeed(t, err)
		names, err := storage.List(folder.files, ".")
		succeed(t, err)
		for _, name := range names {
			succeed(t, storage.PutCopy(bucket.files, name, folder.files.Location(name)))
		}
		t.Setenv("TMPDIR", scratch)
		var watcher sync.WaitGroup
		var spilled int64
		watching, stop := context.WithCancel(t.Context())
		watcher.Go(func() {
			for ; watching.Err() == nil; time.Sleep(2 * time.Millisecond) {
				spilled = max(spilled, bytesUnder(scratch))
			}
		})
		rows := slices.Concat(historyRows(t, bucket, "e2e_p50_ms"), historyRows(t, bucket, result.CostPerRequest))
		stop()
		if watcher.Wait(); len(rows) != 2*runs || spilled > 0 {
			t.Errorf("%d requests: there are %d rows, and %d bytes in the temporary folder", requests, len(rows), spilled)
		}
		fetched, stored = append(fetched, bytesUnder(cache)/runs), append(stored, bytesUnder(run.Dir()))
	}
	t.Logf("of runs of %d bytes, %d are fetched", stored, fetched)
	if stored[1] < 5*stored[0] || fetched[1] > 200_000 || float64(fetched[1]) > 1.1*float64(fetched[0]) {
		t.Errorf("of runs of %d bytes, %d are fetched", stored, fetched)
	}
}

func TestHistoryOnS3FetchesAFewSmallTables(t *testing.T) {
	_, proxy := specimenInBucket(t)
	wantColumn(t, historyRows(t, bucketStore(t), ""), "cell", strings.Join(specimenCells, " "))
	var tables []string
	for _, name := range fetched(proxy) {
		tables = append(tables, strings.TrimSuffix(path.Base(strings.TrimSuffix(name, "/declared.parquet")), ".parquet"))
	}
	if want := []string{"declared_cells", "experiment", "workloads", "capacity", "cells", "decision", "spend"}; !slices.Equal(tables, want) {
		t.Errorf("%q were fetched, want %q", tables, want)
	}
}

// BenchmarkScaleHistory times `history` over 500 runs of six cells, each at a commit of its own, and what it adds to a run's report.
// Three runs take turns, so that each comparison has noise to work on.
func BenchmarkScaleHistory(b *testing.B) {
	const runs = 500
	binary, dir := testenv.Need(b, "ASSAY_BINARY", "the assay program"), b.TempDir()
	commits := exec.CommandContext(b.Context(), "sh", "-c", "git init -q && git fast-import --quiet && git rev-list --reverse line")
	commits.Dir, commits.Stdin = dir, strings.NewReader(strings.Repeat("commit refs/heads/line\ncommitter a <a@example.com> 1700000000 +0000\ndata 0\n\n", runs))
	hashes, err := commits.Output()
	succeed(b, err)
	many, one := &Store{files: storage.Folder(filepath.Join(dir, "runs"))}, emptyStore(b)
	turns := []*Run{sealedLargeRun(b, 6, 9000), sealedLargeRun(b, 6, 9900), sealedLargeRun(b, 6, 10800)}
	for i, commit := range strings.Fields(string(hashes)) {
		copyAs(b, many, turns[i%len(turns)], commit)
	}
	copyAs(b, one, turns[(runs-1)%len(turns)], specimenCommit)
	in := func(s *Store, args ...string) usage {
		return usageOf(b, exec.CommandContext(b.Context(), binary, append(args, "--store", s.location())...))
	}
	for _, metric := range []string{"cost_per_request", "e2e_p50_ms", "ttft_at_slo_ms"} {
		b.Run(metric, func(b *testing.B) {
			took := in(many, "history", "--metric", metric)
			reportFigures(b, map[string]float64{"s": took.seconds, "cpu-s": took.cpuSeconds})
		})
	}
	b.Run("report", func(b *testing.B) {
		page := filepath.Join(b.TempDir(), "page.html")
		alone, among := in(one, "report", "-o", page), in(many, "report", "-o", page)
		reportFigures(b, map[string]float64{"1-run-cpu-s": alone.cpuSeconds, "500-runs-cpu-s": among.cpuSeconds})
	})
}
