// Package load runs one trial: a warm-up, a measured window and a cool-down
// under unbroken load. It emits a row for each attempt and draws no conclusions.
package load

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"assay/internal/traffic/early"
)

// The scenarios that Run knows.
const (
	Concurrent   = "concurrent"    // closed loop; Load is streams
	Server       = "server"        // open loop; Load is requests a second
	Offline      = "offline"       // Requests are offered at once; Load is the most in flight
	SingleStream = "single-stream" // a closed loop whose Load is 1
	MultiStream  = "multi-stream"  // one query after another; Load is samples in each
)

// maxStretch is how many times Duration a window may last in order to hold MinRequests.
const maxStretch = 5

// Plan says what load a trial offers, and for how long.
type Plan struct {
	Scenario string
	Load     float64
	Warmup   time.Duration // 0 sends no warm-up request, unless conversations need one to become steady
	Duration time.Duration
	Timeout  time.Duration // for each request, from its scheduled time
	// Requests, when set, is exactly how many are measured. Warm-up then drains
	// first, and there is no cool-down. Of conversations it is the least, and in
	// Server their load stays unbroken.
	Requests    int
	MinRequests int     // the window is extended until it holds this many
	Seed        uint64  // of the arrivals
	Arrivals    string  // "poisson", which is also what "" means, "constant", "gamma" or "trace"
	GapCV       float64 // of gamma arrivals: their gaps' standard deviation over their mean
	Live        *Live   // of Server's window
	// Turns is the mean number of requests in a conversation or a session. Of conversations, only above 1 is Request.Next followed.
	Turns float64
	// LongTurns is the number of turns that covers nearly all of the workload's requests.
	LongTurns int
	Think     time.Duration // the mean pause before a later turn
	Unpaused  bool          // conversations are to leave their pauses out
	// Sessions means that they are recorded ones, from Supply.Sessions. Server's Load is then sessions a second.
	Sessions bool
	// Early, if set, closes the window once its verdict is sure. It comes from EarlyRule.
	Early *early.Rule
	// Gentle takes the load off as soon as the server refuses it, and cancels no request when the load ends.
	Gentle bool
}

// Validate says why Run cannot take the plan.
func (p Plan) Validate() error {
	switch {
	case patterns[p.Scenario] == nil:
		return fmt.Errorf("scenario %q is not supported", p.Scenario)
	case !(p.Load > 0 && p.Load <= math.MaxInt32):
		return fmt.Errorf("load %v is out of range", p.Load)
	case p.Scenario != Server && p.Load != math.Trunc(p.Load):
		return fmt.Errorf("load %v is not a whole number of streams", p.Load)
	case p.Scenario == SingleStream && p.Load != 1:
		return fmt.Errorf("load %v is not a single stream", p.Load)
	case p.Scenario == MultiStream && p.Sessions:
		return errors.New("a query cannot carry a session")
	case p.Scenario == Offline && p.Requests == 0:
		return errors.New("an offline trial needs a number of requests")
	case !slices.Contains([]string{"", "poisson", "constant", "gamma", "trace"}, p.Arrivals):
		return fmt.Errorf("arrivals %q are not supported", p.Arrivals)
	case p.Arrivals == "gamma" && !(p.GapCV > 0):
		return errors.New("gamma arrivals need their gaps described")
	case p.Warmup < 0 || p.Requests < 0:
		return errors.New("the warm-up and the number of requests cannot be negative")
	case p.Requests == 0 && p.Duration <= 0:
		return errors.New("a trial needs a duration or a number of requests")
	case p.Timeout <= 0:
		return errors.New("a trial needs a timeout")
	}
	return nil
}

// Length is the window's planned length.
//
// In a timed open loop without conversations it is exact, and otherwise the least length.
// A closed loop's pace is the server's, so with Requests set it is 0.
func (p Plan) Length() time.Duration {
	if p.Live != nil {
		return max(1, time.Duration(float64(p.exactLength())*p.Live.Stretch))
	}
	return p.exactLength()
}

func (p Plan) exactLength() time.Duration {
	open, length := p.Scenario == Server, p.Duration
	switch {
	case open && p.Requests > 0:
		length = timeFor(p.Requests, p.requestRate())
	case p.Requests > 0:
		return 0
	case open && arrivalsIn(p.Duration, p.requestRate()) < p.MinRequests:
		length = min(timeFor(p.MinRequests, p.requestRate()), maxStretch*p.Duration)
	}
	if open && p.converses() {
		// Only a whole number of conversations offers the rate.
		return timeFor(max(1, roundUp(length.Seconds()*p.arrivalRate())), p.arrivalRate())
	}
	return length
}

// Conversations is the least number that a counted closed loop begins: enough to hold Requests,
// and as many for each stream, since a stream that is left without one lowers the load.
func (p Plan) Conversations() int {
	if !p.converses() {
		return p.Requests
	}
	streams := min(int(p.Load), p.Requests)
	return streams * roundUp(float64(p.Requests)/p.Turns/float64(streams))
}

// enough reports whether a window of that many requests and that length may close.
func (p Plan) enough(requests int, length time.Duration) bool {
	if p.Requests > 0 {
		return requests >= p.Requests
	}
	return length >= p.Duration && (requests >= p.MinRequests || length >= maxStretch*p.Duration)
}

// roundUp forgives the error of floating point in what should be a whole number.
func roundUp(x float64) int { return int(math.Ceil(x * (1 - 1e-9))) }

func (p Plan) converses() bool { return p.Turns > 1 || p.Sessions }

// requestRate is the requests a second that an open loop offers.
func (p Plan) requestRate() float64 {
	if p.Sessions {
		return p.Load * p.Turns
	}
	return p.Load
}

func (p Plan) arrivalRate() float64 { return p.requestRate() / max(1, p.Turns) }

func (p Plan) arrivalGap() time.Duration { return max(1, timeFor(1, p.arrivalRate())) }

func arrivalsIn(span time.Duration, rate float64) int {
	return int(math.Round(rate * span.Seconds()))
}

// timeFor is how long n arrivals take. It saturates where sums of times still cannot overflow.
func timeFor(n int, rate float64) time.Duration {
	return time.Duration(min(math.Round(float64(n)/rate*float64(time.Second)), 1<<60))
}
