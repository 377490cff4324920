package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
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

// read parses a copy that ends at the last whole line, since "20" may be the half of "2000" that has been written.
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
	text, err := os.ReadFile(l.Path)
	if err != nil {
		return nil, err
	}
	if text = wholeLines(text); len(text) == 0 {
		return &logRows{}, nil
	}
	file, err := os.CreateTemp("", "assay-meter-*"+filepath.Ext(l.Path))
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err = cmp.Or(err, file.Close()); err != nil {
		return nil, err
	}
	rows, err := l.parse(file.Name(), from, to)
	for _, e := range []*error{&err, &rows.bad, &rows.firstBad} {
		if *e != nil {
			*e = errors.New(strings.ReplaceAll((*e).Error(), file.Name(), l.Path))
		}
	}
	return rows, err
}

func wholeLines(text []byte) []byte {
	end := max(bytes.LastIndexByte(text, '\n'), bytes.LastIndexByte(text, '\r')) + 1
	// In little-endian UTF-16 a line's end has a second byte.
	if end > 0 && bytes.HasPrefix(text, []byte("\xff\xfe")) {
		return append(text[:end], 0)
	}
	return text[:end]
}
