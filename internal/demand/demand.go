// Package demand reads a file of requests over time, and lays them out by the hour.
//
// What could be read in two ways is an error that names the line. What has to be assumed is a note.
package demand

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// Options say what a file leaves open. Messages name them by the flags of `assay fleet`.
type Options struct {
	// Workloads are those of the run. Workload picks one, and is needed if there are several and the rows name none.
	Workloads []string
	Workload  string
	// TimeColumn and RequestsColumn are for names that are not among the usual ones.
	TimeColumn, RequestsColumn string
	// Step is how long a row lasts. If it is zero, the times have to show it.
	Step     time.Duration
	Encoding charset.Encoding
}

const (
	mostRows  = 2_000_000
	mostValue = 1e12
)

// row is one of the file, with what a message needs to point at it.
type row struct {
	workload string
	at       time.Time
	value    float64
	// written is its time as the file has it.
	place, written string
}

// errorf continues a sentence whose subject is the row's time.
func (r row) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: the time %s %s", r.place, tabular.Excerpt(r.written), fmt.Sprintf(format, args...))
}

// file is the rows in the order of their times, and what holds for them all.
type file struct {
	Options
	path, column string
	ratePer      time.Duration
	clock        clock
	rows         []row
	notes        []string
	// sum is that of the values so far, and fraction the place of the first that is not whole.
	sum      float64
	fraction string
}

// Read gives a demand for each workload that the file speaks of, in the order of o.Workloads. All cover the same span.
func Read(path string, o Options) ([]spec.Demand, error) {
	if o.Workload != "" && !slices.Contains(o.Workloads, o.Workload) {
		return nil, fmt.Errorf("--workload %q %s", o.Workload, o.noSuchWorkload())
	}
	f := &file{Options: o, path: path}
	if err := f.read(); err != nil {
		return nil, err
	}
	g, err := f.grid()
	if err != nil {
		return nil, err
	}
	var demands []spec.Demand
	for _, workload := range o.Workloads {
		rows := slices.DeleteFunc(slices.Clone(f.rows), func(r row) bool { return r.workload != workload })
		if len(rows) == 0 || o.Workload != "" && workload != o.Workload {
			continue
		}
		d, err := f.demand(g, rows)
		if err != nil {
			return nil, err
		}
		demands = append(demands, d)
	}
	if demands == nil {
		return nil, fmt.Errorf("%s has no row for workload %q", path, o.Workload)
	}
	return demands, nil
}

func (o Options) noSuchWorkload() string {
	return "is not a workload of the run, which has " + strings.Join(o.Workloads, ", ")
}

func (f *file) read() error {
	r, err := tabular.Open(f.path, f.Encoding, f.columns()...)
	if err != nil {
		return err
	}
	defer r.Close()
	f.column = strings.TrimSpace(r.Name(requestsColumn))
	if f.ratePer, err = rateUnit(f.column); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	endsInTotal := false
	for r.Next() {
		if endsInTotal = f.isTotal(r); endsInTotal {
			f.noteTotal(r)
		} else if err := f.add(r); err != nil {
			return err
		}
	}
	switch err := r.Err(); {
	case err != nil && (!endsInTotal || !errors.Is(err, tabular.ErrTotal)):
		return err
	case len(f.rows) == 0:
		return fmt.Errorf("%s has a header but no rows", f.path)
	}
	if f.fraction != "" {
		f.notes = append(f.notes, fmt.Sprintf("%q has fractions, the first at %s, and was read as counts; %s", f.column, f.fraction, ifRates))
	}
	f.notes = append(f.notes, r.Notes()...)
	slices.SortStableFunc(f.rows, func(a, b row) int { return a.at.Compare(b.at) })
	return nil
}

// isTotal knows a row of totals by its label, or by its having no time and the sum of the rows above.
func (f *file) isTotal(r *tabular.Reader) bool {
	label := tabular.Fold(f.clock.written(r))
	if label != "" || len(f.rows) < 2 {
		return slices.Contains([]string{"total", "totals", "grandtotal", "subtotal", "sum"}, label)
	}
	value, err := r.Float(requestsColumn)
	return err == nil && value > 0 && math.Abs(value-f.sum) < 0.5
}

// noteTotal speaks up only if the total shows that the rows may not be what their author summed.
func (f *file) noteTotal(r *tabular.Reader) {
	const differs = "a row of totals was left out, and is not the sum of the rows above it: "
	said := slices.ContainsFunc(f.notes, func(note string) bool { return strings.HasPrefix(note, differs) })
	if value, err := r.Float(requestsColumn); err == nil && !said && math.Abs(value-f.sum) >= 0.5 {
		f.notes = append(f.notes, fmt.Sprintf(differs+"%s has %s, and they come to %s", r.Place(), words.Exact(value), words.Exact(f.sum)))
	}
}

func (f *file) add(r *tabular.Reader) error {
	if len(f.rows) == mostRows {
		return fmt.Errorf("%s has over %s rows; sum them by the minute or the hour", f.path, words.Count(mostRows))
	}
	at, err := f.clock.read(r)
	if err != nil {
		return err
	}
	if len(f.rows) == 1 && endsAt(f.rows[0].at, at) {
		return f.rows[0].errorf("looks like a range, whose end would be read as a zone; keep only its start")
	}
	value, valueErr := f.value(r)
	workload, err := f.workload(r)
	if err = cmp.Or(valueErr, err); err != nil {
		return err
	}
	f.rows, f.sum = append(f.rows, row{workload, at, value, r.Place(), f.clock.written(r)}), f.sum+value
	return nil
}

// endsAt is true of "09:00-10:00" and "10:00-11:00", where what stands for one time's zone is the next one's clock.
func endsAt(t, next time.Time) bool {
	_, zone := t.Zone()
	_, nextZone := next.Zone()
	return zone != nextZone && time.Duration(-zone)*time.Second == sinceMidnight(next) && t.YearDay() == next.YearDay()
}

const ifRates = "if the column holds rates, head it requests_per_second, requests_per_minute or requests_per_hour"

func (f *file) value(r *tabular.Reader) (float64, error) {
	if text(r, requestsColumn) == "" && isText(r, requestsColumn) {
		return 0, r.Errorf(requestsColumn, "has no value; write the number, or 0 if there were no requests")
	}
	value, err := r.Float(requestsColumn)
	switch {
	case err != nil:
		return 0, err
	case value < 0:
		return 0, r.Errorf(requestsColumn, "is negative; correct it or delete the row")
	case value > mostValue:
		return 0, r.Errorf(requestsColumn, "is too large for requests; check that this is the right column")
	case f.ratePer != 0 || value == math.Trunc(value):
	case f.RequestsColumn == "":
		return 0, r.Errorf(requestsColumn, "is not a whole number; %s; if it holds counts with fractions, name it with --requests", ifRates)
	case f.fraction == "":
		f.fraction = r.Place()
	}
	return value, nil
}

func (f *file) workload(r *tabular.Reader) (string, error) {
	if r.Name(workloadColumn) != "" {
		if i := slices.Index(f.Workloads, text(r, workloadColumn)); i >= 0 {
			return f.Workloads[i], nil
		} else if f.Workload != "" && text(r, workloadColumn) != "" {
			return "", nil // another's row, which still shows the file's span
		}
		return "", r.Errorf(workloadColumn, "%s; correct it, or pick one workload's rows with --workload", f.noSuchWorkload())
	}
	if f.Workload == "" && len(f.Workloads) != 1 {
		return "", fmt.Errorf(`%s does not say whose demand it is, and the run has the workloads %s; pick one with --workload, or add a column headed "workload"`,
			f.path, strings.Join(f.Workloads, ", "))
	}
	return cmp.Or(f.Workload, f.Workloads[0]), nil
}
