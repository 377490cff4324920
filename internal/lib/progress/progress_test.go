package progress

import (
	"strings"
	"testing"
	"time"
)

func TestTheLiveLine(t *testing.T) {
	r := New(&strings.Builder{})
	r.Doing("fp8  sweep  8 streams")
	for ms := 1; ms <= 100; ms++ {
		r.Request(time.Duration(ms)*time.Millisecond, true)
	}
	r.Request(0, false)
	r.Left(2 * time.Minute)
	want := "fp8  sweep  8 streams  e2e p95 95.0 ms  1 of 101 failed  about 1m30s left"
	if got := r.line(r.leftAt.Add(30 * time.Second)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALogGetsPlainLines(t *testing.T) {
	var log strings.Builder
	r := New(&log)
	r.Doing("sweep")
	r.Printf("the server said %s", "\x1b[31mno")
	r.Close()
	if log.String() != "the server said \uFFFD[31mno\n" {
		t.Errorf("%q", log.String())
	}
}
