package view

import (
	"cmp"
	"math"
	"strings"

	"assay/internal/lib/words"
)

// Value is one entry of a table: words, or a number in some unit.
type Value struct {
	Text string
	// Number is nil for a null, and Low or High where its range has no such end.
	Number, Low, High *float64
	Unit              Unit
	// NotRecorded means that the run is older than the figure.
	NotRecorded bool
	Note        string
}

const notRecorded = "not recorded"

// String words the value without its range.
func (v Value) String() string {
	switch {
	case v.NotRecorded:
		return notRecorded
	case v.Text != "" || v.Unit == "":
		return v.Text
	}
	return cmp.Or(v.Unit.say(v.Number), "–")
}

// Range words the value's range, if it has one.
func (v Value) Range() string {
	if v.High == nil {
		// "At least −50 %" would read as a saving of more than half.
		return around(pick(v.Unit == Change && orNaN(v.Low) < 0, "at best ", "at least "), v.Unit.say(v.Low), "")
	}
	return v.Unit.between(v.Low, v.High)
}

// tightRange is Range for a narrow table. A cost has many digits, and no sign to mistake a dash for.
func (v Value) tightRange() string {
	if v.Unit == RequestCost {
		return strings.Replace(v.Range(), " to ", "–", 1)
	}
	return v.Range()
}

// SmallPrint goes with the value: its range, or else its note.
func (v Value) SmallPrint() string { return cmp.Or(v.Range(), v.Note) }

func (v Value) blank() bool { return v.Text == "" && v.Number == nil && !v.NotRecorded }

// Unit says what a number is, and so how it is written.
type Unit string

// The units. The last six are loads, and four of those are named for their scenarios.
const (
	Plain        Unit = "plain"   // to three digits; its head or its sentence has the unit
	Setting      Unit = "setting" // with every digit
	Count        Unit = "count"
	Milliseconds Unit = "ms"
	Share        Unit = "share"
	Spread       Unit = "spread" // a share either way
	Change       Unit = "change" // a share with its sign
	RequestCost  Unit = "cost"   // of one request, and written for 1,000

	Streams     Unit = "concurrent"
	ArrivalRate Unit = "server"
	InFlight    Unit = "offline"
	PerQuery    Unit = "multi-stream"
	Sessions    Unit = "sessions"
	SessionRate Unit = "sessions/s"
)

// Format writes a number.
func (u Unit) Format(x float64) string {
	switch u {
	case Setting:
		return words.Exact(x)
	case Count:
		return words.Count(int64(math.Round(x)))
	case Milliseconds:
		return words.Millis(x)
	case Share:
		return words.Percent(x)
	case Spread:
		return words.Spread(x)
	case Change:
		return pick(x < 0, "−", "+") + words.Percent(math.Abs(x))
	case RequestCost:
		return words.PerThousand(x)
	case Streams, ArrivalRate:
		return words.Load(x, string(u))
	case Sessions:
		return words.LoadOf(true, x, string(Streams))
	case SessionRate:
		return words.LoadOf(true, x, string(ArrivalRate))
	case InFlight:
		return words.Exact(x) + " requests in flight"
	case PerQuery:
		return words.Exact(x) + " samples per query"
	}
	return words.Figure(x)
}

// say gives "" for a null.
func (u Unit) say(x *float64) string {
	if x == nil {
		return ""
	}
	return u.Format(*x)
}

func (u Unit) between(low, high *float64) string {
	if low == nil || high == nil {
		return ""
	}
	return u.Format(*low) + " to " + u.Format(*high)
}

// withRange is a number with its range in brackets.
func (u Unit) withRange(x, low, high *float64) string {
	return u.say(x) + around(" (", u.between(low, high), ")")
}

// same is false if either is null.
func same(a, b *float64) bool { return a != nil && b != nil && *a == *b }
