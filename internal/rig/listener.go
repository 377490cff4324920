package rig

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"assay/internal/spec"
)

// The log comes through a pipe, so a line can reach us after the answer that followed it.
const logLag = time.Second

var errCutPrompt = errors.New("the server cut a prompt that exceeds its context, and answered as if it had not; give it more context, or shorten the prompts")

// listener picks what an engine names out of a launched server's log.
type listener struct {
	facts map[string]*logFact
	// cut is closed once the server has cut a prompt.
	cut     chan struct{}
	cutLine *regexp.Regexp
	// patience ends logLag after the first question.
	patience func() time.Time
}

type logFact struct {
	pattern *regexp.Regexp
	value   string // set before found is closed
	found   chan struct{}
}

// newListener takes an engine whose patterns the loader has checked.
func newListener(e *spec.Engine) *listener {
	l := &listener{facts: map[string]*logFact{}, cut: make(chan struct{})}
	l.patience = sync.OnceValue(func() time.Time { return time.Now().Add(logLag) })
	for name, source := range e.Facts {
		if source.Log != "" {
			l.facts[name] = &logFact{pattern: regexp.MustCompile(source.Log), found: make(chan struct{})}
		}
	}
	if e.CutsPrompts != nil && e.CutsPrompts.Log != "" {
		l.cutLine = regexp.MustCompile(e.CutsPrompts.Log)
	}
	return l
}

// Write takes one line. The first match stands: a later one may be a draft model's.
func (l *listener) Write(line []byte) (int, error) {
	for _, f := range l.facts {
		if f.pattern == nil {
			continue
		}
		if match := f.pattern.FindSubmatch(line); match != nil {
			f.pattern, f.value = nil, string(match[1])
			close(f.found)
		}
	}
	if l.cutLine != nil && l.cutLine.Match(line) {
		l.cutLine = nil
		close(l.cut)
	}
	return len(line), nil
}

// fact is "" if the log does not have it. An attached server has no listener.
func (l *listener) fact(ctx context.Context, name string) string {
	if l == nil || l.facts[name] == nil {
		return ""
	}
	ctx, cancel := context.WithDeadline(ctx, l.patience())
	defer cancel()
	f := l.facts[name]
	select {
	case <-f.found:
	case <-ctx.Done():
	}
	select {
	case <-f.found:
		return f.value
	default:
		return ""
	}
}
