package deploy

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// Logs are the logs of one launch's members. They go to one file, in which each line says whose it is.
type Logs struct {
	secrets  *secret.Set
	openFile func() (io.WriteCloser, error)
	cut      chan struct{}
	noteCut  func()

	logs []*Log
	mu   sync.Mutex
	file io.WriteCloser
}

// NewLogs calls open when the first member starts, and writes whole lines to that file, with no secret in them.
func NewLogs(secrets *secret.Set, open func() (io.WriteCloser, error)) *Logs {
	cut := make(chan struct{})
	return &Logs{secrets: secrets, openFile: open, cut: cut, noteCut: sync.OnceFunc(func() { close(cut) })}
}

// open adds the log of a member that runs this engine.
func (l *Logs) open(member string, e *spec.Engine) (*Log, error) {
	if l.file == nil {
		file, err := l.openFile()
		if err != nil {
			return nil, err
		}
		l.file = file
	}
	log := &Log{scanner: newLogScanner(e, l.noteCut)}
	if member != "" {
		log.label = "[" + member + "] "
	}
	log.lines = l.secrets.Log(io.MultiWriter(log.scanner, labelled{l, log.label}))
	l.logs = append(l.logs, log)
	return log, nil
}

// labelled takes one line at a time.
type labelled struct {
	*Logs
	label string
}

func (l labelled) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.file.Write(append([]byte(l.label), line...))
	return len(line), err
}

// PromptCut is closed once a member has said that it cut a prompt.
func (l *Logs) PromptCut() <-chan struct{} { return l.cut }

// mostQuoted bounds the logs in one error. Replicas tend to fail alike.
const mostQuoted = 3

// Close comes after the members have stopped. It returns how the logs end of those that failed, or of any if none did.
func (l *Logs) Close() (tail string) {
	var tails []string
	anyBlamed := slices.ContainsFunc(l.logs, func(log *Log) bool { return log.blamed.Load() })
	for _, log := range l.logs {
		if tail := log.lines.Flush(); tail != "" && log.blamed.Load() == anyBlamed {
			tails = append(tails, log.label+strings.ReplaceAll(tail, "\n", "\n"+log.label))
		}
	}
	if l.file != nil {
		_ = l.file.Close()
	}
	// The last is the router's, if there is one.
	return strings.Join(tails[max(0, len(tails)-mostQuoted):], "\n\n")
}

// Log takes one member's output.
type Log struct {
	label   string
	lines   *secret.Log
	scanner *logScanner
	blamed  atomic.Bool
}

func (l *Log) Write(p []byte) (int, error) { return l.lines.Write(p) }

func (l *Log) blame() {
	if l != nil {
		l.blamed.Store(true)
	}
}

// Fact is what the log says of one of the engine's facts, and the words that said it, or "". A nil log says nothing.
func (l *Log) Fact(ctx context.Context, name string) (value, quote string) {
	if l == nil {
		return "", ""
	}
	return l.scanner.fact(ctx, name)
}

// HasFacts reports whether the log has stated any fact so far, which shows that it is not turned down.
func (l *Log) HasFacts() bool { return l != nil && l.scanner.matched.Load() }

// The log comes through a pipe, so a line can reach us after the answer that followed it.
const logLag = time.Second

// logScanner picks what an engine names out of a launched server's log.
type logScanner struct {
	facts   map[string]*logFact
	matched atomic.Bool
	cutLine *regexp.Regexp
	noteCut func()
	// patience ends logLag after the first question.
	patience func() time.Time
}

type logFact struct {
	pattern      *regexp.Regexp
	value, quote string // set before found is closed
	found        chan struct{}
}

// newLogScanner takes an engine whose patterns the loader has checked.
func newLogScanner(e *spec.Engine, noteCut func()) *logScanner {
	l := &logScanner{facts: map[string]*logFact{}, noteCut: noteCut}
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
func (l *logScanner) Write(line []byte) (int, error) {
	for _, f := range l.facts {
		if f.pattern == nil {
			continue
		}
		if match := f.pattern.FindSubmatch(line); match != nil {
			f.pattern, f.value, f.quote = nil, string(match[1]), shorten(string(match[0]))
			l.matched.Store(true)
			close(f.found)
		}
	}
	if l.cutLine != nil && l.cutLine.Match(line) {
		l.cutLine = nil
		l.noteCut()
	}
	return len(line), nil
}

// shorten keeps both ends of a match, which name the line and hold the value. Between them vLLM has all its settings.
func shorten(match string) string {
	const keep = 40
	text := []rune(strings.TrimSpace(match))
	if len(text) <= 3*keep {
		return string(text)
	}
	return string(text[:keep]) + " ... " + string(text[len(text)-keep:])
}

func (l *logScanner) fact(ctx context.Context, name string) (value, quote string) {
	if l.facts[name] == nil {
		return "", ""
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
		return f.value, f.quote
	default:
		return "", ""
	}
}
