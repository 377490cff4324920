package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"assay/cue"
	"assay/internal/lib/secret"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// standIn takes each secret's place while the stored experiment is evaluated. Digits fit in a string and in a number.
const standIn = "7305918264"

func withStandIns(text string) string {
	filled, _ := secret.Restore(text, func(string) (string, bool) { return standIn, true })
	return filled
}

// storedExperiment is what the stored files give, or failing that resolved.json. It says how the two differ.
func (a *auditor) storedExperiment() (*spec.Experiment, error) {
	var originals record.Originals
	if err := a.run.Originals(&originals); err != nil {
		// To pass for so bare a run, a forger must edit the stored files, which the commit shows.
		if _, _, broken := a.load(); errors.Is(err, fs.ErrNotExist) && a.run.Info.Method == 1 && broken != nil {
			a.say("experiment", "warning", "nothing is held against it, since the run keeps neither resolved.json nor files that give an experiment")
			return nil, nil //nolint:nilerr // the warning has said it
		}
		return nil, err
	}
	a.marked = secret.Marked(string(originals.Resolved))
	e := a.evaluate("the rows are held against resolved.json alone")
	parse := func() (*spec.Experiment, error) {
		return parseResolved([]byte(withStandIns(string(originals.Resolved))))
	}
	if e == nil {
		resolved, err := parse()
		if err != nil && (a.marked || errors.Is(err, errors.ErrUnsupported)) {
			a.say("experiment", "warning", "nothing is held against it, since resolved.json cannot be evaluated here: %s", firstLine(err))
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		resolved.Locate = nil
		return resolved, keepStoredEngines(resolved, originals.Resolved)
	}
	changes, err := changesThatCount(originals.Resolved, e.JSON)
	if err != nil {
		return nil, fmt.Errorf("resolved.json is damaged: %w", err)
	}
	// Today's schema fills in the fields that have been added since.
	if slices.ContainsFunc(changes, func(c inputs.FieldChange) bool { return c.Added }) {
		if resolved, err := parse(); err == nil {
			changes, _ = changesThatCount(resolved.JSON, e.JSON)
		} else {
			changes = slices.DeleteFunc(changes, func(c inputs.FieldChange) bool { return c.Added })
			a.say("experiment", "warning", "resolved.json lacks fields, and this assay cannot fill them in: %s", firstLine(err))
		}
	}
	a.judgeResolved(changes)
	return e, keepStoredEngines(e, originals.Resolved)
}

// changesThatCount leaves out the engines and routers, whose library differs from version to version.
func changesThatCount(resolved, evaluated []byte) ([]inputs.FieldChange, error) {
	changes, err := inputs.FieldChanges(resolved, evaluated)
	return slices.DeleteFunc(changes, func(c inputs.FieldChange) bool {
		return c.Path[0] == "engines" || c.Path[0] == "routers" || strings.Contains(withStandIns(c.Was+c.Is), standIn)
	}), err
}

func (a *auditor) judgeResolved(changes []inputs.FieldChange) {
	// A change to the matrix comes back in each cell that has it.
	if outside := slices.DeleteFunc(slices.Clone(changes), func(c inputs.FieldChange) bool { return c.Path[0] == "cells" }); len(outside) > 0 {
		changes = outside
	}
	var problems []string
	for _, c := range changes {
		problems = append(problems, fmt.Sprintf("%s is %.300s in resolved.json, but %.300s in the stored files", strings.Join(c.Path, "."), c.Was, c.Is))
	}
	holds := "resolved.json is what the stored files give"
	if tags := a.run.Info.Tags; tags != nil {
		holds += " with -t " + strings.Join(tags, " -t ")
	}
	if a.judge("experiment", problems, holds); a.marked {
		a.say("experiment", "skipped", "the fields that held a secret cannot be compared")
	}
}

var (
	// A run of an experiment that a program gave as JSON has no files.
	errNoFiles  = errors.New("the run keeps none")
	errNoSecret = errors.New("is said to have had secrets taken out, but has the mark of none")
)

// load evaluates the stored files, and reports whether stand-ins took the place of secrets in them.
func (a *auditor) load() (_ *spec.Experiment, redacted bool, _ error) {
	var files []spec.File
	for _, source := range a.run.Info.Sources {
		if source.Role != "experiment" {
			continue
		}
		content, err := a.run.ReadFile(source.Stored)
		switch {
		case err != nil:
			return nil, false, err
		case source.Redacted && !secret.Marked(string(content)):
			return nil, false, fmt.Errorf("%s %w", source.Path, errNoSecret)
		case source.Redacted:
			content, redacted = []byte(withStandIns(string(content))), true
		}
		files = append(files, spec.File{Path: source.Path, Content: content})
	}
	if files == nil {
		return nil, false, errNoFiles
	}
	var tags []string
	for _, tag := range a.run.Info.Tags {
		tags, redacted = append(tags, withStandIns(tag)), redacted || secret.Marked(tag)
	}
	e, err := cue.LoadStored(files, tags)
	return e, redacted, err
}

// evaluate loads the stored files. If it cannot, it says why and what follows, and returns nil.
func (a *auditor) evaluate(otherwise string) *spec.Experiment {
	e, redacted, err := a.load()
	switch {
	case err == nil:
	case errors.Is(err, errNoSecret):
		a.say("experiment", "failed", "%v", err)
	case errors.Is(err, errNoFiles), errors.Is(err, errors.ErrUnsupported):
		a.say("experiment", "warning", "the stored files were not evaluated, so %s: %v", otherwise, err)
	// No secret explains a tag that the files do not have.
	case redacted && !strings.Contains(err.Error(), "no tag for"), imported(a.run):
		a.say("experiment", "warning", "the stored files cannot be evaluated without the secrets or tags that they were given, so %s: %s", otherwise, firstLine(err))
	default:
		a.say("experiment", "failed", "the stored files give no experiment: %s", firstLine(err))
	}
	return e
}

// keepStoredEngines takes from the run whether each engine forces lengths, which the library may since have learnt to do.
func keepStoredEngines(e *spec.Experiment, resolved []byte) error {
	var stored struct {
		Engines map[string]struct {
			ForceLength json.RawMessage `json:"forceLength"`
		} `json:"engines"`
	}
	err := json.Unmarshal(resolved, &stored)
	for _, c := range e.Cells {
		c.Engine.ForceLength = nil
		if text := stored.Engines[c.Serving.Engine].ForceLength; text != nil {
			err = errors.Join(err, json.Unmarshal(text, &c.Engine.ForceLength))
		}
	}
	return err
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.300s", line)
}

func named(names []string) string { return strings.Join(words.AtMost(names, mostNamed), ", ") }
