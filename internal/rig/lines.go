package rig

import (
	"context"
	"fmt"
	"slices"

	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/lib/words"
)

// Lines prints one cell's lines of progress.
type Lines struct {
	label    string
	reporter *progress.Reporter
	secrets  *secret.Set
	warned   *[]string
}

// Say prints a line under a topic, which is usually a stage.
func (l Lines) Say(topic, format string, args ...any) {
	l.reporter.Printf("%s  %-9s  %s", l.label, topic, fmt.Sprintf(format, args...))
}

// Warn says a thing once, and nothing about readings that an interrupt cut short.
func (l Lines) Warn(ctx context.Context, topic, text string) {
	if ctx.Err() == nil && !slices.Contains(*l.warned, text) {
		*l.warned = append(*l.warned, text)
		l.Say(topic, "warning: %s", words.Printable(l.secrets.Redact(text)))
	}
}
