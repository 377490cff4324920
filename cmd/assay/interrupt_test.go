package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// blockedOn starts a command, and returns once it has opened a pipe that will never give it a byte.
func blockedOn(t *testing.T, cmd *exec.Cmd, pipe string) {
	t.Helper()
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	startUntil(t, cmd, func() bool {
		f, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			t.Cleanup(func() { f.Close() })
		}
		return err == nil
	})
}

func startUntil(t *testing.T, cmd *exec.Cmd, busy func() bool) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	for deadline := time.Now().Add(time.Minute); !busy(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the command never got there: %s", cmd.Stderr)
		}
	}
}

func filesUnder(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return paths[1:]
}

// manyFiles is an archive that takes seconds to unpack.
func manyFiles(t *testing.T, path string) {
	t.Helper()
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for i := range 60_000 {
		if err := archive.WriteHeader(&tar.Header{Name: "run/data/" + strconv.Itoa(i), Mode: 0o644}); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close(), os.WriteFile(path, packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// But for the archive, each command would go on for hours, so that it ends at all shows that the signal ended it.
func TestTheFirstSignalEndsAnyCommandAndLeavesNothing(t *testing.T) {
	stored := newVictim(t, `{requests: 8, warmup: "0s"}`)
	if out, err := stored.command("run", "e.cue", "--only", "warm", "--cells", "fp8").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	kept := filesUnder(stored.dir)

	for name, c := range map[string]struct {
		signal syscall.Signal
		begin  func(t *testing.T, cmd *exec.Cmd, inputs, temp string)
	}{
		"an experiment loads": {syscall.SIGINT, func(t *testing.T, cmd *exec.Cmd, inputs, _ string) {
			cmd.Args = append(cmd.Args, "plan", filepath.Join(inputs, "e.cue"))
			blockedOn(t, cmd, filepath.Join(inputs, "e.cue"))
		}},
		"a file loads": {syscall.SIGTERM, func(t *testing.T, cmd *exec.Cmd, inputs, _ string) {
			cmd.Args = append(cmd.Args, "workload", filepath.Join(inputs, "trace.csv"))
			blockedOn(t, cmd, filepath.Join(inputs, "trace.csv"))
		}},
		"a query is stuck": {syscall.SIGINT, func(t *testing.T, cmd *exec.Cmd, inputs, _ string) {
			pipe := filepath.Join(inputs, "rows.csv")
			cmd.Args = append(cmd.Args, "query", "--store", "store", "-o", "out.csv", "from read_csv('"+pipe+"')")
			blockedOn(t, cmd, pipe)
		}},
		"an archive is unpacked": {syscall.SIGTERM, func(t *testing.T, cmd *exec.Cmd, inputs, temp string) {
			manyFiles(t, filepath.Join(inputs, "run.tar.gz"))
			cmd.Args = append(cmd.Args, "show", filepath.Join(inputs, "run.tar.gz"))
			startUntil(t, cmd, func() bool { return len(filesUnder(temp)) > 10 })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var printed bytes.Buffer
			cmd, temp := exec.Command("assay"), t.TempDir()
			cmd.Dir, cmd.Stderr, cmd.Env = stored.dir, &printed, append(os.Environ(), "TMPDIR="+temp)
			c.begin(t, cmd, t.TempDir(), temp)
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			_ = cmd.Process.Signal(c.signal)
			_ = cmd.Wait()
			if cmd.ProcessState.ExitCode() != exitInterrupted || !strings.Contains(printed.String(), "assay: interrupted") {
				t.Errorf("%v: %s", cmd.ProcessState, &printed)
			}
			if left := filesUnder(temp); len(left) > 0 {
				t.Errorf("%d temporary files are left, such as %s", len(left), left[0])
			}
			if now := filesUnder(stored.dir); !slices.Equal(now, kept) {
				t.Errorf("the folder had %d files, and has %d", len(kept), len(now))
			}
		})
	}
}
