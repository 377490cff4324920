package telemetry

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

var epoch = time.Unix(0, 0)

func atMS(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond) }

// monitorAfter is a monitor that began at 0 and heard its beats at the given milliseconds.
func monitorAfter(memory time.Duration, beats ...int) *ClientLagMonitor {
	m := &ClientLagMonitor{memory: memory, due: epoch.Add(beatInterval)}
	for _, ms := range beats {
		m.beat(atMS(ms))
	}
	return m
}

func TestDelay(t *testing.T) {
	for name, c := range map[string]struct {
		beats          []int
		from, to, want int
	}{
		"punctual beats":                      {[]int{11, 22, 34}, 0, 40, 0},
		"a pause runs from the beat before":   {[]int{10, 110, 120}, 0, 125, 100},
		"a short one is twice its lateness":   {[]int{10, 23, 33}, 0, 40, 6},
		"only the part inside the span":       {[]int{10, 110, 120}, 50, 80, 30},
		"one before the span":                 {[]int{100, 110, 120}, 100, 125, 0},
		"one after the span":                  {[]int{10, 20, 200}, 0, 20, 0},
		"the three longest of 20, 50, 30, 40": {[]int{20, 70, 100, 140}, 0, 140, 120},
		"a beat that has not come yet":        {[]int{10}, 5, 90, 80},
	} {
		if got := monitorAfter(time.Hour, c.beats...).Delay(atMS(c.from), atMS(c.to)); got != time.Duration(c.want)*time.Millisecond {
			t.Errorf("%s: %v, want %d ms", name, got, c.want)
		}
	}
}

func TestDelayFitsItsSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		beats, now := rapid.SliceOf(rapid.IntRange(10, 60)).Draw(t, "gaps"), 0
		for i, gap := range beats {
			now += gap
			beats[i] = now
		}
		from := rapid.IntRange(0, now+50).Draw(t, "from")
		to := rapid.IntRange(from, now+50).Draw(t, "to")
		m := monitorAfter(time.Hour, beats...)
		if got := m.Delay(atMS(from), atMS(to)); got < 0 || got > atMS(to).Sub(atMS(from)) || got > m.Delay(atMS(0), atMS(now+50)) {
			t.Fatalf("a delay of %v", got)
		}
	})
}

func TestClientLagMonitorForgets(t *testing.T) {
	m := monitorAfter(time.Second)
	for ms := 100; ms <= 60_000; ms += 100 {
		m.beat(atMS(ms))
	}
	if len(m.spans) != 10 {
		t.Errorf("%d spans of 100 ms are kept for a second", len(m.spans))
	}
}

func TestClientLagMonitorBeats(t *testing.T) {
	m, err := StartClientLagMonitor(time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Stop()
	seen := map[time.Time]bool{}
	for deadline := time.Now().Add(time.Minute); len(seen) < 3; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d beats in a minute", len(seen))
		}
		m.mu.Lock()
		seen[m.due] = true
		m.mu.Unlock()
	}
}
