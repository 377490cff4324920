package artifacts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"testing"
	"time"

	"github.com/google/uuid"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/s3test"
	"assay/internal/lib/testenv"
)

// farAway adds 20 ms to each request.
func farAway(b *testing.B, server s3test.Server) *s3test.Proxy {
	proxy := server.Proxy(b)
	proxy.Meddle(func(s3test.Request) s3test.Fault {
		time.Sleep(20 * time.Millisecond)
		return s3test.None
	})
	return proxy
}

func timeAssay(b *testing.B, dir string, proxy *s3test.Proxy, args ...string) (seconds float64, printed []byte) {
	cmd := exec.CommandContext(b.Context(), testenv.Need(b, "ASSAY_BINARY", "the assay program"), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), proxy.Env()...)
	began := time.Now()
	printed, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", args, err, printed)
	}
	return time.Since(began).Seconds(), printed
}

// BenchmarkS3Run holds the experiment of `assay init`, whose trials last a second, on S3 against the same in a folder.
func BenchmarkS3Run(b *testing.B) {
	proxy, dir := farAway(b, s3test.Start(b)), b.TempDir()
	timeAssay(b, dir, proxy, "init")
	folder, _ := timeAssay(b, dir, proxy, "run", "experiment.cue", "--store", "runs")
	bucket, _ := timeAssay(b, dir, proxy, "run", "experiment.cue", "--store", s3test.Store)
	// Two searches need not take as many trials, which the second ratio does not depend on. It takes a folder's writes as free.
	figures := map[string]float64{
		"folder-s": folder, "s3-s": bucket, "s3/folder": bucket / folder,
		"s3/unwaited": bucket / (bucket - proxy.Waited().Seconds()), "requests": float64(len(proxy.Requests())),
	}
	for name, store := range map[string]string{"folder-trials": "runs", "s3-trials": s3test.Store} {
		_, printed := timeAssay(b, dir, proxy, "query", "--format", "csv", "select count(*) as n from trials", "--store", store)
		var trials float64
		_, err := fmt.Sscanf(string(printed), "n\n%g", &trials)
		succeed(b, err)
		figures[name] = trials
	}
	reportFigures(b, figures)
}

// BenchmarkS3Runs lists 1,000 runs of 100 commits. Each has only those files of a sealed run that a listing reads or is shown.
func BenchmarkS3Runs(b *testing.B) {
	server := s3test.Start(b)
	server.Use(b)
	specimen, files, infos := opened(b, specimenArchive(b)), bucketStore(b).files, make([]Info, 1000)
	succeed(b, storage.Each(files, infos, func(i int, _ Info) error {
		info := specimen.Info
		info.RunID, info.Commit = uuid.Must(uuid.NewV7()).String(), fmt.Sprintf("%040x", i/10)
		folder := layout.Run(info.Commit, info.RunID)
		for _, name := range []string{layout.Table("runs"), layout.Readme, bag.Declaration, bag.Manifest, bag.TagManifest} {
			if err := storage.PutCopy(files, path.Join(folder, name), specimen.files.Location(name)); err != nil {
				return err
			}
		}
		text, _ := json.Marshal(info)
		return storage.PutBytes(files, path.Join(folder, layout.Info), storage.ReadOnly, text)
	}))
	proxy := farAway(b, server)
	seconds, printed := timeAssay(b, b.TempDir(), proxy, "runs", "--store", s3test.Store)
	if complete := bytes.Count(printed, []byte("complete")); complete != len(infos) {
		b.Fatalf("%d runs are listed as complete:\n%.2000s", complete, printed)
	}
	reportFigures(b, map[string]float64{"1000-runs-s": seconds, "requests": float64(len(proxy.Requests()))})
}
