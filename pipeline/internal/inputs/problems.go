package inputs

import (
	"fmt"
	"strings"

	"assay/internal/spec"
)

// Problems collects errors, each text once: cells share their axes, and so their mistakes.
type Problems struct {
	Errors []error
	seen   map[string]bool
}

// Add words an error about the field at path.
func (p *Problems) Add(e *spec.Experiment, path []string, format string, args ...any) {
	key := fmt.Sprint(args, format)
	if path[0] != "cells" {
		key += strings.Join(path, ".")
	}
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	if !p.seen[key] {
		p.seen[key] = true
		p.Errors = append(p.Errors, e.Errorf(path, format, args...))
	}
}
