package load

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
)

// runOnReplicas has replica i answer in takes[i], and gives the rows in order of their ends.
func runOnReplicas(t *testing.T, plan Plan, supply Supply, takes ...time.Duration) (rows []Row) {
	t.Helper()
	plan.Timeout, supply.Replicas = time.Hour, len(takes)
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		Run(t.Context(), plan, supply, func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
			r := taking(takes[req.Replica], nil)(ctx, req, deadline)
			r.Replica, r.Answer = strconv.Itoa(req.Replica), req.Prompt
			return r
		}, func(row Row) {
			mu.Lock()
			defer mu.Unlock()
			rows = append(rows, row)
		})
	})
	return rows
}

func byReplica(rows []Row) string {
	counts := map[string]int{}
	for _, r := range rows {
		counts[r.Replica]++
	}
	return fmt.Sprint(counts)
}

func TestRequestsGoWhereFewestAreOpen(t *testing.T) {
	for name, c := range map[string]struct {
		plan  Plan
		takes []time.Duration
		want  string
	}{
		"idle replicas take turns":         {Plan{Scenario: Concurrent, Load: 1, Requests: 30}, []time.Duration{sec, sec, sec}, "map[0:10 1:10 2:10]"},
		"so they do in an open loop":       {Plan{Scenario: Server, Arrivals: "constant", Load: 10, Requests: 30}, []time.Duration{sec, sec, sec}, "map[0:10 1:10 2:10]"},
		"and in a query":                   {Plan{Scenario: MultiStream, Load: 6, Requests: 30}, []time.Duration{sec, sec, sec}, "map[0:10 1:10 2:10]"},
		"a third of the pace gets a third": {Plan{Scenario: Concurrent, Load: 2, Requests: 40}, []time.Duration{sec, 3*sec + ms}, "map[0:30 1:10]"},
	} {
		if got := byReplica(runOnReplicas(t, c.plan, Supply{Requests: named}, c.takes...)); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestASessionStaysWhereItsCacheWasFilled(t *testing.T) {
	for _, plan := range []Plan{{Scenario: Concurrent, Load: 3}, {Scenario: Server, Load: 2}} {
		plan.Sessions, plan.Warmup, plan.Duration = true, 10*sec, time.Minute
		seats, used := map[int]string{}, map[string]bool{}
		for _, r := range runOnReplicas(t, plan, Supply{Sessions: fork{}}, sec, 2*sec, 3*sec) {
			if seat, seen := seats[r.Session]; seen && r.Session != 0 && seat != r.Replica {
				t.Fatalf("%s: session %d went from replica %s to %s", plan.Scenario, r.Session, seat, r.Replica)
			}
			seats[r.Session], used[r.Replica] = r.Replica, true
		}
		if len(seats) < 10 || len(used) != 3 {
			t.Errorf("%s: %d sessions on %d replicas", plan.Scenario, len(seats), len(used))
		}
	}
	// The one stream's fill goes to the first replica. Left to itself, its next request would go to the second.
	rows := runOnReplicas(t, Plan{Scenario: Concurrent, Load: 1, Sessions: true, Duration: time.Minute}, Supply{Sessions: fork{}}, sec, sec)
	var got []string
	for _, r := range rows[:5] {
		got = append(got, r.Answer+r.Replica)
	}
	if want := []string{"fill0", "b0", "c0", "d0", "a1"}; !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestANewSeatIsAtAReplicaWithTheFewestOpen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		open := make([]int, rapid.IntRange(2, 9).Draw(t, "replicas"))
		b := newBalancer(len(open))
		for _, closing := range rapid.SliceOf(rapid.IntRange(0, 2*len(open))).Draw(t, "steps") {
			if closing < len(open) && open[closing] > 0 {
				open[closing]--
				b.close(closing)
				continue
			}
			chosen := b.open(&seat{})
			if open[chosen] != slices.Min(open) {
				t.Fatalf("chose %d of %v", chosen, open)
			}
			open[chosen]++
		}
	})
}
