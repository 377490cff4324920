package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"assay/internal/deploy/process"
	"assay/internal/lib/tabular"
)

const (
	// readingTimeout is how long a meter program may take over a reading.
	readingTimeout = 10 * time.Second
	// rerunPause is the rest between two runs of a program that gives one reading.
	rerunPause   = 250 * time.Millisecond
	maxMeterLine = 4096
)

// Command is a meter program. It prints watts on a line of their own, and is run again whenever it ends.
// It runs only around trials. A reading is timed by when its line arrives.
type Command struct {
	Args []string
	Dir  string
	// Redact hides secrets in what the program printed, before that is cut short for a message.
	Redact func(string) string
}

type commandRuns struct {
	Command
	mu       sync.Mutex
	readings []Reading
	// current are those of the run under way, which may yet turn out to have failed.
	current []Reading
	// unitless and currentUnitless are the greatest of each that had no unit.
	unitless, currentUnitless float64
	// refusal discredits every run, since the one that is stopped halfway looks like a stream.
	refusal  error
	partial  []byte
	lastLine string
	failures int
	err      error
	changed  chan struct{}
}

// Begin implements Meter. It returns once the program has given a reading, or failed to.
func (c Command) Begin(ctx context.Context) Collect {
	runs := &commandRuns{Command: c, changed: make(chan struct{}, 1)}
	running, stop := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		for running.Err() == nil {
			runs.runOnce(running)
			select {
			case <-running.Done():
			case <-time.After(rerunPause):
			}
		}
	})
	runs.await(ctx, time.Time{})
	return func(ctx context.Context, from, to time.Time) ([]Reading, error) {
		if runs.hasReadings() {
			runs.await(ctx, to)
		}
		stop()
		done.Wait()
		readings, err := cover(runs.readings, from, to)
		switch {
		case runs.refusal != nil:
			err = runs.refusal
		case err == nil && ambiguous(runs.unitless):
			err = fmt.Errorf(`printed at most %v, which could be watts or kilowatts; print "W" or "kW" after the number`, runs.unitless)
		case err == nil:
			return readings, nil
		case runs.err != nil:
			err = runs.err
		case len(runs.readings) == 0:
			err = fmt.Errorf("printed no watts in %s%s; it must flush each line", readingTimeout, runs.lastOutput())
		}
		return nil, fmt.Errorf("%s %w", c.Args[0], err)
	}
}

func (r *commandRuns) hasReadings() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.readings)+len(r.current) > 0
}

// await waits for a reading at or after since. It gives up after two failed runs.
func (r *commandRuns) await(ctx context.Context, since time.Time) {
	ctx, cancel := context.WithTimeout(ctx, readingTimeout)
	defer cancel()
	for limit := -1; ; {
		r.mu.Lock()
		fresh := func(readings []Reading) bool { return len(readings) > 0 && !readings[len(readings)-1].At.Before(since) }
		// A run's first line may be all that it prints before it fails, so it counts once the run has ended or gone on.
		came, failures := fresh(r.readings) || fresh(r.current) && spread(r.current) > sameInstant, r.failures
		refused := r.refusal != nil
		r.mu.Unlock()
		if limit < 0 {
			limit = failures + 2
		}
		if came || refused || failures >= limit {
			return
		}
		select {
		case <-r.changed:
		case <-ctx.Done():
			return
		}
	}
}

func (r *commandRuns) runOnce(ctx context.Context) {
	p, err := process.Start(process.Spec{Args: r.Args, Dir: r.Dir, Log: r})
	if err != nil {
		r.endRun(fmt.Errorf("does not start: %w", cmp.Or(errors.Unwrap(err), err)), false)
		return
	}
	select {
	case <-p.Done():
		p.Stop()
		_, _ = r.Write([]byte("\n"))
		if err = p.Err(); errors.Is(err, process.ErrCleanExit) {
			err = nil
		}
		r.endRun(err, false)
	case <-ctx.Done():
		p.Stop()
		r.endRun(nil, true)
	}
}

// endRun keeps or drops the readings of a run that has ended, by itself or because it was stopped.
func (r *commandRuns) endRun(err error, stopped bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current, unitless := r.current, r.currentUnitless
	r.current, r.currentUnitless, r.partial = nil, 0, nil
	var lasted time.Duration
	if len(current) > 0 {
		lasted = spread(current)
	}
	switch {
	case stopped && lasted <= sameInstant:
		return
	case stopped, err != nil && lasted > tolerableGap: // a stream, whose readings stand even if it broke off
	case err != nil:
		current, err = nil, fmt.Errorf("%w%s", err, r.lastOutput())
	case len(current) == 0:
		err = fmt.Errorf("printed no watts%s; it must print a line such as 1250.5", r.lastOutput())
	case len(current) > 1:
		r.refusal = fmt.Errorf("printed %d readings and ended; %s, or keep a stream running", len(current), outletAdvice)
		current, err = nil, r.refusal
	}
	if current != nil {
		r.unitless = max(r.unitless, unitless)
	}
	if r.readings = append(r.readings, current...); err != nil {
		r.failures, r.err = r.failures+1, err
	}
	r.notify()
}

func (r *commandRuns) lastOutput() string {
	if r.lastLine == "" {
		return ""
	}
	return " (it said " + tabular.Excerpt(r.Redact(r.lastLine)) + ")"
}

func (r *commandRuns) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Write takes the program's output.
func (r *commandRuns) Write(p []byte) (int, error) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for rest := p; ; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			r.partial = append(r.partial, rest[:min(len(rest), max(0, maxMeterLine-len(r.partial)))]...)
			r.notify()
			return len(p), nil
		}
		line := string(bytes.TrimSpace(append(r.partial, rest[:end]...)))
		if watts, hasUnit, ok := parseWatts(line); ok {
			if r.current = append(r.current, wallPower(now, watts)); !hasUnit {
				r.currentUnitless = max(r.currentUnitless, watts)
			}
		} else if line != "" {
			r.lastLine = line
		}
		r.partial, rest = r.partial[:0], rest[end+1:]
	}
}
