package importer

import (
	"strings"
	"time"

	"assay/internal/lib/tabular"
	"assay/internal/row"
)

// table is a file of requests, and what has been learnt of how it writes times.
type table struct {
	*tabular.Reader
	path  string
	units [colE2E + 1]time.Duration
	// dated marks the timestamps that are written as dates. They are read as seconds since the first start.
	dated   [colEnd + 1]bool
	numeric [colE2E + 1]bool
	// endOffset is the time from the first start to the first end that was read, when both are dates.
	endOffset *time.Duration
	// affirmed means that some row's status is a 2xx or a word such as ok.
	affirmed bool
	err      error
}

func (t *table) time(column int) (*float64, error) {
	if column > colEnd || t.numeric[column] || !t.dated[column] && (t.IsNumber(column) || t.text(column) == "") {
		t.numeric[column] = true
		value, err := t.Float(column)
		if err == nil && value < 0 {
			err = t.Errorf(column, "is negative")
		}
		return &value, err
	}
	t.dated[column] = true
	elapsed, err := t.Elapsed(column)
	if err == nil && column == colEnd {
		if t.endOffset == nil {
			// Elapsed counts from each column's own first date, so one record has to tie the two together.
			sent, sentErr := isoDate(t.text(colSent))
			end, endErr := isoDate(t.text(colEnd))
			if sentErr != nil || endErr != nil {
				return nil, t.Errorf(colEnd, "can only be held against its start when both are like 2026-01-31 12:00:00.25; or give an e2e column and --column end=none")
			}
			started, _ := t.Elapsed(colSent)
			t.endOffset = new(started + end.Sub(sent))
		}
		elapsed += *t.endOffset
	}
	return new(elapsed.Seconds()), err
}

func isoDate(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	if date, err := time.Parse(time.RFC3339, text); err == nil {
		return date, nil
	}
	return time.Parse("2006-01-02T15:04:05", text)
}

// datedOrigin keeps dates positive in a file whose first record is not its earliest, and short of Unix time.
const datedOrigin = earliestEpochNS / 2

func (t *table) timed(r record) row.Request {
	var at [colE2E + 1]int64
	for column, value := range r.times {
		if value != nil {
			at[column] = nanoseconds(*value, t.units[column])
		}
		if column <= colEnd && t.dated[column] {
			at[column] += datedOrigin
		}
	}
	sent := at[colSent]
	r.ScheduledNS, r.SentNS = sent, &sent
	if r.times[colTTFT] != nil {
		r.FirstTokenNS = new(sent + at[colTTFT])
		if r.times[colDecode] != nil {
			r.LastTokenNS = new(sent + at[colTTFT] + at[colDecode])
		}
	}
	// A duration is preferred, since timestamps are often rounded more coarsely.
	switch {
	case r.times[colE2E] != nil:
		r.EndNS = new(sent + at[colE2E])
	case r.times[colSent] != nil && r.times[colEnd] != nil:
		r.EndNS = &at[colEnd]
	default:
		r.EndNS = r.LastTokenNS
	}
	// Rounded parts may add up to a little more than their whole.
	if r.LastTokenNS != nil && *r.LastTokenNS > *r.EndNS && *r.LastTokenNS-*r.EndNS <= int64(2*time.Millisecond)+(*r.EndNS-sent)/100 {
		r.LastTokenNS = new(max(*r.EndNS, *r.FirstTokenNS))
	}
	return r.Request
}
