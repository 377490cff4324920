package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/lib/durable"
	"assay/internal/lib/s3test"
)

func shortLeases(t *testing.T) {
	usual := LeaseTerm
	LeaseTerm = 1500 * time.Millisecond
	t.Cleanup(func() { LeaseTerm = usual })
}

// through opens the store by way of a proxy of its own.
func through(t *testing.T, server s3test.Server) (Backend, *s3test.Proxy) {
	proxy := server.Proxy(t)
	return openS3(t, proxy.Use(t)), proxy
}

func TestEachFaultOnTheWayIsRiddenOut(t *testing.T) {
	server := s3test.Start(t)
	for fault := s3test.Drop; fault <= s3test.CutAnswer; fault++ {
		store, proxy := through(t, server)
		b := store.Sub(fmt.Sprint(fault))
		// Every other try of a request fails, the first among them.
		var struck sync.Map
		proxy.Meddle(func(r s3test.Request) s3test.Fault {
			if _, again := struck.LoadAndDelete(r); again {
				return s3test.None
			}
			struck.Store(r, nil)
			return fault
		})
		lock, err := b.Lock(t.Context(), "lock")
		succeed(t, err)
		content := strings.Repeat("row,", 50_000)
		put(t, Guarded(b, lock.Held), "file", ReadOnly, content)
		for range 2 {
			log, err := b.Append("log")
			succeed(t, err)
			_, err = io.WriteString(log, "line\n")
			succeed(t, errors.Join(err, log.Close()))
		}
		if lock.Unlock(); b.Locked("lock") {
			t.Errorf("fault %d: it is still locked", fault)
		}
		Distrust(b)
		whole, err := Whole(t.Context(), b)
		succeed(t, err)
		wantContent(t, whole, "file", content)
		wantContent(t, b, "log", "line\nline\n")
	}
}

func TestAReadOnlyFileIsNeverReplaced(t *testing.T) {
	store := s3test.Start(t).Use(t)
	a, b := openS3(t, store), openS3(t, store)
	put(t, a, "file", ReadOnly, "first")
	put(t, b, "file", ReadOnly, "first")
	err := PutBytes(b, "file", ReadOnly, []byte("other"))
	if _, ofStore := errors.AsType[*durable.Error](err); !ofStore || !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second writer gets %#v", err)
	}
	path, err := b.Local(t.Context(), "file")
	succeed(t, err)
	if content, _ := os.ReadFile(path); string(content) != "first" {
		t.Errorf("its copy has %q", content)
	}
	wantContent(t, a, "file", "first")
}

func TestOfRacingLockersOneWins(t *testing.T) {
	store := s3test.Start(t).Use(t)
	var racers []Backend
	for range 16 {
		racers = append(racers, openS3(t, store))
	}
	// The lock is new, then released, and then has run out.
	for _, before := range []string{"", `{"holder": "gone", "released": true}`, `{"holder": "gone", "term_ms": 1}`} {
		if before != "" {
			put(t, racers[0], "lock", Editable, before)
		}
		won := make(chan Lock, len(racers))
		succeed(t, Each(racers[0], racers, func(_ int, b Backend) error {
			lock, err := b.Lock(t.Context(), "lock")
			if err == nil {
				won <- lock
			} else if !errors.Is(err, ErrLocked) {
				return err
			}
			return nil
		}))
		if len(won) != 1 {
			t.Fatalf("after %s, %d hold the lock", before, len(won))
		}
		(<-won).Unlock()
	}
}

func TestAWriterThatWasCutOffWritesOnlyIfNoOneTookOver(t *testing.T) {
	shortLeases(t)
	server := s3test.Start(t)
	a, proxy := through(t, server)
	b := openS3(t, server.Use(t))
	lock, err := a.Lock(t.Context(), "lock")
	succeed(t, err)
	defer lock.Unlock()
	writer := Guarded(a, lock.Held).Sub("run")
	cutOff := func(meanwhile func()) {
		proxy.Meddle(func(s3test.Request) s3test.Fault { return s3test.Drop })
		for proxy.Settle(); b.Locked("lock"); {
			time.Sleep(50 * time.Millisecond)
		}
		meanwhile()
		proxy.Meddle(nil)
	}
	cutOff(func() {})
	put(t, writer, "kept", ReadOnly, "")

	// The next writer is done with the lock, as it is once it has sealed the run.
	cutOff(func() {
		next, err := b.Lock(t.Context(), "lock")
		succeed(t, err)
		next.Remove()
	})
	log, err := writer.Append("log")
	succeed(t, err)
	for _, err := range []error{PutBytes(writer, "late", ReadOnly, nil), PutBytes(writer, "kept", Editable, []byte("x")), log.Close(), writer.Remove("kept")} {
		wantError(t, err, "another has taken over its lock")
	}
	lock.Unlock()
	wantFiles(t, b, probeKey, "lock", "run/kept")
	wantContent(t, b, "run/kept", "")
}

// The server's clock is years from ours, either way.
func TestALeaseGoesByTheServersClockAlone(t *testing.T) {
	var now, age atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", time.Unix(now.Load(), 0).UTC().Format(http.TimeFormat))
		w.Header().Set("Last-Modified", time.Unix(now.Load()-age.Load(), 0).UTC().Format(http.TimeFormat))
		fmt.Fprint(w, `{"holder": "elsewhere", "term_ms": 15000}`)
	}))
	defer server.Close()
	b := openS3(t, s3test.Server{URL: server.URL}.Use(t))
	for _, years := range []int{-3, 3} {
		for seconds, want := range map[int64]bool{0: true, 15: true, 16: false} {
			now.Store(time.Now().AddDate(years, 0, 0).Unix())
			if age.Store(seconds); b.Locked("lock") != want {
				t.Errorf("%d years off, a lease renewed %d s ago is held: %t", years, seconds, !want)
			}
		}
	}
}

func TestGarageIsReadButNotWritten(t *testing.T) {
	server := s3test.StartGarage(t)
	b := openS3(t, server.Use(t))
	_, err := b.(s3Folder).bucket.put(t.Context(), nil, "team/runs/file", anyVersion, payloadOf([]byte("copied here")))
	succeed(t, err)
	_, err = b.Lock(t.Context(), "lock")
	for _, err := range []error{err, PutBytes(b, "file", ReadOnly, nil), b.Remove("file")} {
		wantError(t, err, "does not honour conditional writes")
	}
	whole, err := Whole(t.Context(), b)
	succeed(t, err)
	wantFiles(t, whole, "file")
	wantContent(t, whole, "file", "copied here")
}

func TestAStoreThatCannotBeReachedSaysWhy(t *testing.T) {
	server := s3test.Start(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") }))
	defer page.Close()
	secure := httptest.NewTLSServer(nil)
	defer secure.Close()
	for want, c := range map[string]struct{ store, variable, value string }{
		`has no bucket "other"`:                           {"s3://other/runs", "AWS_PROFILE", ""},
		"does not accept the key (InvalidAccessKeyId)":    {s3test.Store, "AWS_ACCESS_KEY_ID", "wrong"},
		"does not accept the key (SignatureDoesNotMatch)": {s3test.Store, "AWS_SECRET_ACCESS_KEY", "wrong"},
		"no AWS key was found":                            {s3test.Store, "AWS_ACCESS_KEY_ID", ""},
		"cannot be reached (connection refused)":          {s3test.Store, "AWS_ENDPOINT_URL_S3", closed.URL},
		"does not answer as S3 does":                      {s3test.Store, "AWS_ENDPOINT_URL_S3", page.URL},
		"is not trusted":                                  {s3test.Store, "AWS_ENDPOINT_URL_S3", secure.URL},
	} {
		server.Use(t)
		t.Setenv(c.variable, c.value)
		_, err := fs.ReadDir(openS3(t, c.store), ".")
		if wantError(t, err, want); !Unavailable(err) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for a fact about the files", err)
		}
	}
}

func TestURLsAreChecked(t *testing.T) {
	s3test.Server{URL: "http://127.0.0.1:1"}.Use(t)
	for given, want := range map[string]string{"s3://bucket": "s3://bucket", "s3://bucket/": "s3://bucket", "s3://bucket/a b/c@d//": "s3://bucket/a b/c@d"} {
		if got := openS3(t, given).Location("."); got != want {
			t.Errorf("%s is %s", given, got)
		}
	}
	for given, want := range map[string]string{
		"s3://": "a bucket's name", "s3:///runs": "a bucket's name", "s3://host:9000/runs": "AWS_ENDPOINT_URL", "s3://bucket/a/../b": `".."`,
		"s3://bucket//a": "empty", "s3://key:hunter2@bucket": "takes no key", "s3://key:hunter2/x@bucket": "takes no key", "s3://bucket?secret=hunter2": "takes no options",
	} {
		_, err := OpenS3(given)
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v has the secret", err)
		}
	}
}

func TestNoKeyLeadsOutOfTheCopies(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<ListBucketResult><Name>assay</Name><Contents><Key>team/runs/a/../../../../b</Key></Contents></ListBucketResult>`)
	}))
	defer server.Close()
	_, err := Whole(t.Context(), openS3(t, s3test.Server{URL: server.URL}.Use(t)))
	wantError(t, err, "which is no file's name")
}
