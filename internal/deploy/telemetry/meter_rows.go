package telemetry

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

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

func (l Log) parse(path string, from, to time.Time) (*logRows, error) {
	rows := &logRows{}
	r, err := tabular.Open(path, l.columns()...)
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
	seen := outlets{}
	reach, bad, bare := max(to.Sub(from), time.Hour), 0, 0.0
	for r.Next() && (bad < mostBadRows || !rows.latest.IsZero()) {
		at, err := l.instant(r, zone, to)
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
			bare = max(bare, watts)
		}
		if at.After(from.Add(-reach)) {
			if err := seen.refuseAnother(r); err != nil {
				return rows, err
			}
			rows.readings = append(rows.readings, wall(at, watts))
		}
	}
	if ambiguous(bare) {
		return rows, fmt.Errorf(`%s: %s is at most %v, which could be watts or kilowatts; set power.unit to "W" or "kW"`, path, r.Name(powerColumn), bare)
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
