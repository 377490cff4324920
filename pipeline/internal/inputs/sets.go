package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"assay/internal/lib/charset"
	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/traffic/protocol"
)

func (r Reader) set(name string) error {
	q := r.Experiment.Stages.Quality[name]
	field := []string{"stages", "quality", name}
	for _, was := range r.Earlier.Declaration.Evals {
		if was.Eval == name && was.Scorer != q.Scorer && (quality.Structured(was.Scorer) || quality.Structured(q.Scorer)) {
			return r.Experiment.Errorf(append(field, "scorer"), "was %q, and %q asks its questions in another way; that takes a new run", was.Scorer, q.Scorer)
		}
	}
	set, err := r.readSet(name)
	if err != nil {
		return err
	}
	r.in.sets[name], r.in.setNotes[name] = set.Items, set.Notes
	r.warn(q.Dataset, set.Notes)
	if err := quality.Check(q.Scorer, q.Pattern, set.Items); err != nil {
		return r.Experiment.Errorf(field, "%s: %w", q.Dataset, err)
	}
	return r.setCarried(name)
}

func (r Reader) readSet(name string) (set quality.Set, err error) {
	q := r.Experiment.Stages.Quality[name]
	optional := quality.External(q.Scorer) || q.Scorer == "json" || q.Pattern != ""
	options := quality.Options{
		Columns: quality.Columns{Prompt: q.Columns["prompt"], Expected: q.Columns["expected"]},
		Items:   q.Items, NeedExpected: !optional, Scorer: q.Scorer, Encoding: charset.Field(q.Encoding),
		KeepSchemaBack: q.SendSchema != nil && !*q.SendSchema,
	}
	readQuestions := func(path string) (err error) {
		set, err = quality.Read(path, options)
		return err
	}
	readAnswers := func(path string) (err error) {
		options.Answers, err = quality.ReadAnswers(path, options.Encoding)
		return err
	}
	file := func(field, file string, read func(string) error) error {
		return r.file([]string{"stages", "quality", name, field}, file, read, func() bool {
			set = restoreSet(r.Earlier.Declaration, name)
			return set.Items != nil
		})
	}
	if q.Answers != "" {
		// A run's copy has the two files joined, so if one is gone it stands for both.
		if !r.OnlyCopies && cmp.Or(r.stat(q.Dataset), r.stat(q.Answers)) != nil {
			readQuestions, readAnswers = r.asEarlier(q.Dataset, q.Answers), r.asEarlier(q.Answers, q.Dataset)
		}
		if err := file("answers", q.Answers, readAnswers); err != nil {
			return set, err
		}
	}
	err = file("dataset", q.Dataset, readQuestions)
	return set, err
}

func (r Reader) stat(name string) error {
	_, err := os.Stat(r.Experiment.Path(name))
	return err
}

// asEarlier stands in for the reading of a file whose fellow is gone.
func (r Reader) asEarlier(name, fellow string) func(string) error {
	changed := func(s Source) bool {
		return s.Role == "data" && s.Path == relative(r.Experiment, name) && s.Changed(r.Experiment)
	}
	return func(string) error {
		err := r.stat(name)
		if err == nil && slices.ContainsFunc(r.Earlier.Sources, changed) {
			return fmt.Errorf("%s has changed, and cannot be read without %s; put that back", name, fellow)
		}
		return err
	}
}

// setCarried holds questions that have tools or a schema against each API over which they would be sent.
func (r Reader) setCarried(name string) error {
	var errs []error
	seen := map[string]bool{}
	for _, cell := range r.in.cells {
		items := r.in.SetsOf(cell.Workload.Name)[name]
		if items == nil || items[0].Settings == nil || seen[cell.Serving.API] {
			continue
		}
		seen[cell.Serving.API] = true
		api, err := protocol.Lookup(cell.Serving.API)
		for i := 0; i < len(items) && err == nil; i++ {
			if err = api.Carries(new(items[i].Request())); err != nil {
				err = fmt.Errorf("question %d of %s: %w", i+1, r.Experiment.Stages.Quality[name].Dataset, err)
			}
		}
		if err != nil {
			errs = append(errs, r.Experiment.Errorf([]string{"stages", "quality", name}, "cell %s cannot send %w", cell.Name, err))
		}
	}
	return errors.Join(errs...)
}

// changedField names the file in which a set differs from an earlier run's copy.
func (in *Inputs) changedField(name string, before *row.Declaration) string {
	sameQuestion := func(a, b quality.Item) bool {
		a.Expected, b.Expected = nil, nil
		return copyItems(&row.Declaration{}, name, []quality.Item{a}) == copyItems(&row.Declaration{}, name, []quality.Item{b})
	}
	if in.e.Stages.Quality[name].Answers != "" && slices.EqualFunc(in.sets[name], restoreItems(before, name), sameQuestion) {
		return "answers"
	}
	return "dataset"
}
