package spool

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

// Whatever the order in which a job's starts reach their nodes, only the latest can write, and none after Close.
func TestOnlyTheLatestStartReachesTheRun(t *testing.T) {
	run, n := t.TempDir(), 0
	spool := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		n++
		ticket, leases, latest, closed := Spool(spool).Ticket(1, n), map[int]Lease{}, -1, false
		if err := ticket.Open(nil); err != nil {
			t.Fatal(err)
		}
		for _, restarts := range rapid.SliceOfN(rapid.IntRange(-1, 4), 1, 4).Draw(t, "starts") {
			if restarts < 0 {
				closed = ticket.Close() == nil
			} else if lease, err := ticket.Take(restarts); restarts > latest && !closed {
				if leases[restarts], latest = lease, restarts; err != nil || lease.Link("data/raw", run) != nil {
					t.Fatalf("start %d: %v", restarts, err)
				}
			} else if !errors.Is(err, ErrClosed) {
				t.Fatalf("start %d after %d: %v", restarts, latest, err)
			}
			for i, lease := range leases {
				_, err := os.Stat(filepath.Join(string(lease), "data", "raw"))
				if want := i == latest && !closed; (err == nil) != want || (lease.Held() == nil) != want {
					t.Fatalf("start %d of %d: the link gives %v, and Held %v", i, latest, err, lease.Held())
				}
			}
		}
	})
}
