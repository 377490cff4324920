package importer

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"assay/internal/row"
)

// mark is what tells one valid request from another.
type mark struct{ at, wait, length, input, output int64 }

func markOf(r row.Request, at int64) mark {
	m := mark{at: at, length: *r.EndNS - r.ScheduledNS}
	if r.FirstTokenNS != nil {
		m.wait = *r.FirstTokenNS - r.ScheduledNS
	}
	if r.InputTokens != nil {
		m.input = *r.InputTokens
	}
	if r.OutputTokens != nil {
		m.output = *r.OutputTokens
	}
	return m
}

// Marks identify a benchmark's valid, timed requests.
type Marks struct {
	// A request is placed by the file's clock, and by the time since the one before, in case a copy's clock starts anew.
	byClock, byGap map[mark]bool
	count          int
	// On a coarse clock, requests of one size that ran side by side are alike without being copies.
	fineStarts, fineLengths, variedSizes, dated bool
}

// Marks returns the marks of the benchmark.
func (b *Benchmark) Marks() Marks {
	m := Marks{byClock: map[mark]bool{}, byGap: map[mark]bool{}, dated: !b.StartedAt.IsZero()}
	sizes := map[[2]int64]bool{}
	var previous int64
	var fineStarts, fineLengths int
	for _, r := range b.Requests {
		if r.Outcome != valid || b.Untimed {
			continue
		}
		each := markOf(r, b.origin+r.ScheduledNS)
		m.byClock[each], m.byGap[markOf(r, r.ScheduledNS-previous)], sizes[[2]int64{each.input, each.output}] = true, true, true
		m.count, previous = m.count+1, r.ScheduledNS
		if finer(r.ScheduledNS, time.Second) {
			fineStarts++
		}
		if finer(each.length, 100*time.Microsecond) {
			fineLengths++
		}
	}
	m.fineStarts, m.fineLengths = 2*fineStarts > m.count, 2*fineLengths > m.count
	m.variedSizes = len(sizes) >= 10 && 2*len(sizes) > len(m.byClock)
	return m
}

// finer reports whether a time has digits below step, beyond the error of Unix time in a float.
func finer(ns int64, step time.Duration) bool {
	d := time.Duration(ns)
	return (d - d.Round(step)).Abs() > time.Microsecond
}

func substantial(copies, of int) bool { return copies > 1 && 100*copies > of }

// repeated refuses a benchmark that lists requests twice.
func (m Marks) repeated() error {
	if copies := m.count - len(m.byClock); (m.fineStarts && m.fineLengths || m.variedSizes) && substantial(copies, m.count) {
		return fmt.Errorf("%d of its %d valid requests repeat another's times and lengths; remove the repeated rows", copies, m.count)
	}
	return nil
}

// Shared is the number of requests that two benchmarks have in common, or 0 if chance could explain it.
func (m Marks) Shared(other Marks) int {
	fine, shared := m.fineLengths && other.fineLengths, 0
	if fine || m.dated && other.dated {
		shared = common(m.byClock, other.byClock)
	}
	if fine {
		shared = max(shared, common(m.byGap, other.byGap))
	}
	if !substantial(shared, min(m.count, other.count)) {
		return 0
	}
	return shared
}

func common(a, b map[mark]bool) (n int) {
	for each := range a {
		if b[each] {
			n++
		}
	}
	return n
}

// Fingerprint is the same for the same requests, however their file was saved.
func (b *Benchmark) Fingerprint() [sha256.Size]byte {
	sum := sha256.New()
	encoder := json.NewEncoder(sum)
	for _, r := range b.Requests {
		_ = encoder.Encode([]any{r.Outcome, r.ScheduledNS, r.FirstTokenNS, r.EndNS, r.InputTokens, r.OutputTokens})
	}
	return [sha256.Size]byte(sum.Sum(nil))
}
