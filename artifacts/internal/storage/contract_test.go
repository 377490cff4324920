package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"assay/internal/lib/s3test"
)

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

func wantContent(t *testing.T, b Backend, key, want string) {
	t.Helper()
	if got, err := fs.ReadFile(b, key); string(got) != want || err != nil {
		t.Errorf("%s has %q, %v; want %q", key, got, err, want)
	}
}

func wantFiles(t *testing.T, b Backend, want ...string) {
	t.Helper()
	if got, err := List(b, "."); !slices.Equal(got, want) || err != nil {
		t.Errorf("the files are %q, %v; want %q", got, err, want)
	}
}

func put(t *testing.T, b Backend, key string, mode fs.FileMode, content string) {
	t.Helper()
	succeed(t, PutBytes(b, key, mode, []byte(content)))
}

// openS3 is as a new process would open it.
func openS3(t testing.TB, location string) Backend {
	t.Helper()
	b, err := OpenS3(location)
	succeed(t, err)
	t.Cleanup(func() { Close(b) })
	return b
}

// contract is what every Backend does. Each test has two openings of one empty folder, as two processes would.
var contract = map[string]func(t *testing.T, a, b Backend){
	"a file shows once it is committed": func(t *testing.T, a, b Backend) {
		kept, err := a.Create("x/kept", ReadOnly)
		succeed(t, err)
		dropped, err := a.Create("x/dropped", ReadOnly)
		succeed(t, err)
		_, err = io.WriteString(io.MultiWriter(kept, dropped), "content")
		succeed(t, err)
		if _, err := fs.ReadFile(b, "x/kept"); !errors.Is(err, fs.ErrNotExist) || Exists(b, "x/kept") {
			t.Errorf("it shows early: %v", err)
		}
		succeed(t, errors.Join(kept.Commit(), dropped.Abandon()))
		wantFiles(t, b, "x/kept")
		wantContent(t, b.Sub("x"), "kept", "content")
	},
	"files are listed in a folder's order": func(t *testing.T, a, b Backend) {
		names := []string{"a/b", "a/c/d", "a-b", "a.b", "e +%é", "empty"}
		for _, name := range names {
			put(t, a, name, ReadOnly, strings.TrimPrefix(name, "empty"))
		}
		wantFiles(t, b, names...)
		wantContent(t, b, "e +%é", "e +%é")
		wantContent(t, b, "empty", "")
		if entries, err := fs.ReadDir(b, "a"); fmt.Sprint(entries) != "[- b d c/]" || err != nil {
			t.Errorf("a has %v, %v", entries, err)
		}
		if info, err := fs.Lstat(b, "a.b"); err != nil || info.Size() != 3 || !Exists(b, "a/c") || Exists(b, "emp") {
			t.Errorf("a.b is %v, %v", info, err)
		}
		if _, err := fs.ReadDir(b, "none"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a folder that is not there gives %v", err)
		}
		succeed(t, errors.Join(a.Remove("a"), a.Remove("a.b"), a.Remove("never")))
		wantFiles(t, b, "a-b", "e +%é", "empty")
	},
	"no copy is older than the listing": func(t *testing.T, a, b Backend) {
		put(t, a, "run/gone", ReadOnly, "")
		for _, content := range []string{"first", "other"} {
			succeed(t, a.Remove("run/file"))
			put(t, a, "run/file", ReadOnly, content)
			wantFiles(t, b, "run/file", "run/gone")
			path, err := b.Local(t.Context(), "run/file")
			succeed(t, err)
			wantContent(t, Folder(filepath.Dir(path)), "file", content)
			_, err = Whole(t.Context(), b.Sub("run"))
			succeed(t, err)
		}
		succeed(t, a.Remove("run/gone"))
		put(t, a, "run/file", Editable, "third")
		whole, err := Whole(t.Context(), b.Sub("run"))
		succeed(t, err)
		wantFiles(t, whole, "file")
		wantContent(t, whole, "file", "third")
	},
	"a folder shows whole or not at all": func(t *testing.T, a, b Backend) {
		for _, failure := range []error{errors.New("no more"), nil} {
			if err := a.CreateFolder("c/run", "a", func(into Backend) error {
				put(t, into, "a", ReadOnly, "1")
				put(t, into, "b/c", ReadOnly, "2")
				wantFiles(t, b.Sub("c/run"))
				return failure
			}); !errors.Is(err, failure) {
				t.Fatal(err)
			}
		}
		wantFiles(t, b, "c/run/a", "c/run/b/c")
	},
	"a log keeps what each writer adds": func(t *testing.T, a, b Backend) {
		var logs []io.WriteCloser
		for _, by := range []Backend{a, b, a, a, b} {
			log, err := by.Append("log")
			succeed(t, err)
			_, err = io.WriteString(log, "same\n")
			succeed(t, err)
			logs = append(logs, log)
		}
		succeed(t, errors.Join(logs[0].Close(), logs[1].Close()))
		var closing sync.WaitGroup
		for _, log := range logs[2:] {
			closing.Go(func() {
				if err := log.Close(); err != nil {
					t.Error(err)
				}
			})
		}
		closing.Wait()
		wantContent(t, b, "log", strings.Repeat("same\n", 5))
	},
	"a lock has one holder": func(t *testing.T, a, b Backend) {
		lock, err := a.Lock(t.Context(), "locks/run")
		succeed(t, err)
		if _, err := b.Lock(t.Context(), "locks/run"); !errors.Is(err, ErrLocked) || !b.Locked("locks/run") || b.Locked("locks/other") {
			t.Errorf("a second locker gets %v", err)
		}
		succeed(t, lock.Held())
		if lock.Unlock(); b.Locked("locks/run") {
			t.Error("it is still locked")
		}
		lock, err = b.Lock(t.Context(), "locks/run")
		succeed(t, err)
		lock.Remove()
		wantFiles(t, a)
	},
}

func TestBackendsKeepOneContract(t *testing.T) {
	t.Run("folder", func(t *testing.T) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				test(t, Folder(dir), Folder(dir))
			})
		}
	})
	t.Run("s3", func(t *testing.T) {
		store := s3test.Start(t).Use(t)
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(t, openS3(t, store).Sub(name), openS3(t, store).Sub(name)) })
		}
	})
}

func TestCopiesArePrivateAndDoNotOutlastTheirProcess(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var living, killed, next cache
	dir, err := living.folder()
	succeed(t, err)
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}
	left, err := killed.folder()
	succeed(t, errors.Join(err, killed.lock.Close()))
	_, err = next.folder()
	succeed(t, err)
	if !Exists(Folder(dir), ".") || Exists(Folder(left), ".") {
		t.Error("the sweep took the wrong folder")
	}
	living.remove()
	next.remove()
	if entries, _ := os.ReadDir(os.TempDir()); len(entries) > 0 {
		t.Errorf("%v are left", entries)
	}
}
