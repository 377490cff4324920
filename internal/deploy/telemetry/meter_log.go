package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
)

const (
	maxLogBytes = 256 << 20
	// clockSlack is how far ahead of ours a meter's clock may be.
	clockSlack = 2 * time.Second
	// A log that is this much further behind than its lag has stopped, and is not waited for.
	staleAfter = time.Minute
)

// Log is a file to which a meter's own software adds rows, each with a clock time and the power.
// Fields that are empty are worked out from the file.
type Log struct {
	Path                    string
	Encoding                charset.Encoding
	TimeColumn, PowerColumn string
	// TimeUnit is that of Unix times, and Unit that of the power.
	TimeUnit, Unit string
	// Zone is that of times which have none.
	Zone *time.Location
	// Lag is how long to wait after a trial for the log to catch up.
	Lag time.Duration
}

// Begin implements Meter. The log is read only after the trial.
func (l Log) Begin(context.Context) Collect { return l.collect }

func (l Log) collect(ctx context.Context, from, to time.Time) ([]Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, l.Lag)
	defer cancel()
	for {
		asked := time.Now()
		readings, again, err := l.attempt(from, to)
		if !again {
			return readings, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(max(100*time.Millisecond, time.Since(asked))):
		}
	}
}

// attempt reads the log once, and reports whether waiting could help.
func (l Log) attempt(from, to time.Time) (readings []Reading, again bool, err error) {
	rows, err := l.read(from, to)
	if err != nil {
		return nil, false, err
	}
	const clocks = "check the meter's clock and power.timeZone"
	// A log in a zone to the east seems to cover the trial, with the readings of hours ago.
	if ahead := time.Until(rows.latest); ahead > clockSlack {
		return nil, false, fmt.Errorf("%s ends %s in the future; %s", l.Path, ahead.Round(time.Second), clocks)
	}
	if rows.latest.IsZero() {
		return nil, rows.firstBad == nil, cmp.Or(rows.firstBad, fmt.Errorf("%s has no readings", l.Path))
	}
	readings, err = cover(rows.readings, from, to)
	behind := to.Sub(rows.latest)
	switch {
	case err == nil && rows.bad != nil:
		return readings, false, fmt.Errorf("rows were left out, such as %w", rows.bad)
	case err == nil:
		return readings, false, nil
	case rows.bad != nil:
		return nil, errors.Is(err, errLagging), rows.bad
	case behind > l.Lag+staleAfter:
		return nil, false, fmt.Errorf("%s ends %s before the trial does; start the meter, or %s", l.Path, behind.Round(time.Minute), clocks)
	case errors.Is(err, errLagging):
		return nil, true, fmt.Errorf("%s %w; if the meter writes late, raise power.lag from %s", l.Path, err, l.Lag)
	}
	return nil, false, fmt.Errorf("%s %w", l.Path, err)
}

// read stops at the last whole line, since "20" may be the half of "2000" that has been written.
func (l Log) read(from, to time.Time) (*logRows, error) {
	info, err := os.Stat(l.Path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist; start the meter, or correct power.log", l.Path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; to read a device or a pipe, use power.command", l.Path)
	case info.Size() > maxLogBytes:
		return nil, fmt.Errorf("%s is over %d MiB, too much to read after every trial; start a new log", l.Path, maxLogBytes>>20)
	}
	data, err := os.ReadFile(l.Path)
	if err != nil {
		return nil, err
	}
	text, err := l.Encoding.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Path, err)
	}
	if text = text[:bytes.LastIndexAny(text, "\r\n")+1]; len(text) == 0 {
		return &logRows{}, nil
	}
	return l.parse(text, from, to)
}

const (
	timeColumn = iota
	powerColumn
	firstOutletColumn
)

// A file with this many bad rows before any good one is not a meter's log.
const mostBadRows = 100

var perSecond = map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

// logRows is what a log holds about one trial.
type logRows struct {
	// readings are those in the trial, and those near enough to bracket it.
	readings []Reading
	latest   time.Time
	// firstBad is about the first row that could not be read, and bad about the first such in the trial.
	firstBad, bad error
}

func withEndings(stems []string, endings ...string) []string {
	names := slices.Clone(stems)
	for _, stem := range stems {
		for _, ending := range endings {
			names = append(names, stem+" "+ending)
		}
	}
	return names
}

func (l Log) columns() []tabular.Column {
	times := func(stems ...string) []string { return withEndings(stems, "utc", "s", "ms", "us", "ns") }
	powers := func(stems ...string) []string { return withEndings(stems, "w", "watts", "kw", "mw") }
	columns := []tabular.Column{
		{What: "time", Option: "power.columns.time", Named: l.TimeColumn,
			Usual: times("timestamp", "datetime", "unix time", "epoch"), Fallback: times("time", "ts")},
		{What: "power", Option: "power.columns.power", Named: l.PowerColumn,
			Usual:    append(powers("power", "active power", "real power", "total power", "wall power"), "watts", "kilowatts"),
			Fallback: append(powers("p"), "w", "kw", "watt")},
	}
	for _, name := range outletNames {
		columns = append(columns, tabular.Column{What: name, Usual: []string{name}, Optional: true})
	}
	return columns
}

func (l Log) parse(text []byte, from, to time.Time) (*logRows, error) {
	rows := &logRows{}
	r, err := tabular.OpenBytes(l.Path, text, l.columns()...)
	if err != nil {
		return rows, err
	}
	defer r.Close()
	scale, err := l.scale(r.Name(powerColumn))
	if err != nil {
		return rows, err
	}
	zone := l.Zone
	if zone == nil && slices.Contains(nameWords(r.Name(timeColumn)), "utc") {
		zone = time.UTC
	}
	zone = cmp.Or(zone, time.Local)
	var previous time.Time
	// swallowing is about the row before, if it holds the lines up to this one.
	var swallowing error
	seen := outlets{}
	reach, bad, unitless := max(to.Sub(from), time.Hour), 0, 0.0
	for r.Next() && (bad < mostBadRows || !rows.latest.IsZero()) {
		at, err := l.instant(r, zone, to)
		if swallowing != nil && (err != nil || !at.Before(from)) {
			rows.bad = cmp.Or(rows.bad, swallowing)
		}
		if swallowing = nil; r.Swallowed() != nil && err == nil && !at.After(to) {
			swallowing = r.Errorf(timeColumn, `starts a row in which a quoted value spans lines that look like rows; remove the quotes (")`)
			continue
		}
		watts, hasUnit := 0.0, false
		if err == nil {
			previous = at
			watts, hasUnit, err = readWatts(r, scale)
		}
		if err != nil {
			if bad, rows.firstBad = bad+1, cmp.Or(rows.firstBad, err); !previous.Before(from) && !previous.After(to) {
				rows.bad = cmp.Or(rows.bad, err)
			}
			continue
		}
		if at.After(rows.latest) {
			rows.latest = at
		}
		if !hasUnit {
			unitless = max(unitless, watts)
		}
		if at.After(from.Add(-reach)) {
			if err := seen.refuseAnother(r); err != nil {
				return rows, err
			}
			rows.readings = append(rows.readings, wallPower(at, watts))
		}
	}
	rows.bad = cmp.Or(rows.bad, swallowing)
	if ambiguous(unitless) {
		return rows, fmt.Errorf(`%s: %s is at most %v, which could be watts or kilowatts; set power.unit to "W" or "kW"`, l.Path, r.Name(powerColumn), unitless)
	}
	return rows, r.Err()
}

var (
	nameWord   = regexp.MustCompile(`\pL+`)
	unitEnding = regexp.MustCompile(`(\p{Ll}{2})([kKm]Wh?|Wh?|Kwh?|Watts|UTC|Utc)$`)
)

func nameWords(name string) []string {
	return nameWord.FindAllString(strings.ToLower(unitEnding.ReplaceAllString(name, "$1 $2")), -1)
}

// scale is the watts in one unit of the power column, or 0 if nothing says.
func (l Log) scale(name string) (float64, error) {
	scale := wattsPer[strings.ToLower(l.Unit)]
	for _, word := range nameWords(name) {
		if unit, ok := strings.CutPrefix(word, "power"); ok {
			word = unit
		}
		switch named := wattsPer[word]; {
		case slices.Contains([]string{"wh", "kwh", "j", "joules", "energy", "va", "kva", "var", "kvar", "tdp"}, word):
			return 0, fmt.Errorf("%s: the column %q does not hold measured real power; name one in W or kW with power.columns.power", l.Path, name)
		case named != 0 && scale != 0 && named != scale:
			return 0, fmt.Errorf("%s: the column %q is not in %s; correct or remove power.unit", l.Path, name, l.Unit)
		case named != 0:
			scale = named
		}
	}
	return scale, nil
}

func readWatts(r *tabular.Reader, scale float64) (watts float64, hasUnit bool, err error) {
	if watts, err = r.Float(powerColumn); err != nil {
		value, _ := r.Value(powerColumn)
		if watts, hasUnit, ok := parseWatts(value.Text); ok && hasUnit {
			return watts, true, nil
		}
		return 0, false, err
	}
	if watts *= cmp.Or(scale, 1); !plausible(watts) {
		return 0, false, r.Errorf(powerColumn, "is not what a running system draws")
	}
	return watts, scale != 0, nil
}

func (l Log) instant(r *tabular.Reader, zone *time.Location, now time.Time) (time.Time, error) {
	if !r.IsNumber(timeColumn) {
		return r.Instant(timeColumn, zone, now)
	}
	x, err := r.Float(timeColumn)
	if err != nil {
		return time.Time{}, err
	}
	// The units are a thousandfold apart, so at most one puts a time within decades of now.
	for unit, n := range perSecond {
		if seconds := x / n; math.Abs(seconds-float64(now.Unix())) < 7e8 && cmp.Or(l.TimeUnit, unit) == unit {
			return time.UnixMicro(int64(math.Round(seconds * 1e6))), nil
		}
	}
	if l.TimeUnit != "" {
		return time.Time{}, r.Errorf(timeColumn, "is not a Unix time in %s; correct or remove power.timeUnit", l.TimeUnit)
	}
	return time.Time{}, r.Errorf(timeColumn, "is not a clock time; log dates with times, or Unix times")
}

// outletNames are those of columns that say what a row was measured on. They show outlets that are read at even intervals.
var outletNames = withEndings([]string{
	"outlet", "socket", "plug", "port", "psu", "supply", "power supply", "pdu", "feed", "bank", "circuit",
	"channel", "sensor", "meter", "device", "host", "node",
}, "id", "name", "number")

// outlets holds the first value of each column of outletNames.
type outlets map[int]string

func (seen outlets) refuseAnother(r *tabular.Reader) error {
	for column := firstOutletColumn; column < firstOutletColumn+len(outletNames); column++ {
		value, _ := r.Value(column)
		if value.Blank() {
			continue
		}
		name := strings.TrimSpace(value.Text)
		if first, known := seen[column]; !known {
			seen[column] = name
		} else if name != first {
			return r.Errorf(column, "follows %s, so a row is not the whole system's power; %s, or rename a column that means something else", tabular.Excerpt(first), outletAdvice)
		}
	}
	return nil
}
