package artifacts

import (
	"cmp"

	"assay/artifacts/internal/columnar"
	"assay/internal/lib/durable"
	"assay/internal/record"
	"assay/internal/row"
)

// trialWriter implements record.Trial.
type trialWriter struct {
	l        *ledger
	trial    row.Trial
	file     *durable.File
	requests *columnar.Writer[row.Request]
	err      error
}

func (l *ledger) Begin(stage string, load float64) (record.Trial, error) {
	t := &trialWriter{l: l, trial: row.Trial{Cell: l.cell, Trial: int64(len(l.trials)) + 1, Stage: stage, Load: load}}
	var err error
	if t.file, err = durable.Create(t.path()); err != nil {
		return nil, err
	}
	t.requests, t.err = columnar.NewWriter[row.Request](t.file, l.w.key())
	return t, nil
}

func (t *trialWriter) path() string {
	return t.l.w.rawPath("requests", numbered(t.l.cell, t.trial.Trial))
}

func (t *trialWriter) Add(request *row.Request) error {
	if t.err == nil {
		request.Cell, request.Trial, request.Stage, request.Load = t.trial.Cell, t.trial.Trial, t.trial.Stage, t.trial.Load
		t.err = t.requests.Append(request)
	}
	if t.err == nil {
		return nil
	}
	return durable.Wrap(t.path(), t.err)
}

func (t *trialWriter) Finish(trial row.Trial, outputs []row.Output, samples []row.Sample) (row.Trial, error) {
	trial.Cell, trial.Trial, trial.Stage, trial.Load = t.trial.Cell, t.trial.Trial, t.trial.Stage, t.trial.Load
	if t.err == nil {
		t.err = t.requests.Close()
	}
	if t.err != nil {
		defer t.file.Abandon()
		return trial, durable.Wrap(t.path(), cmp.Or(t.file.Flush(), t.err))
	}
	if err := t.file.Commit(readOnly); err != nil {
		return trial, err
	}
	l, name := t.l, numbered(trial.Cell, trial.Trial)
	l.files["requests"] = append(l.files["requests"], t.path())
	if len(outputs) > 0 {
		for i := range outputs {
			outputs[i].Cell, outputs[i].Trial = trial.Cell, trial.Trial
		}
		if err := l.write("outputs", name, rowsOf(outputs)); err != nil {
			return trial, err
		}
	}
	if len(samples) > 0 {
		for i := range samples {
			samples[i].Cell, samples[i].Trial = trial.Cell, trial.Trial
		}
		if err := l.write("telemetry", name, rowsOf(samples)); err != nil {
			return trial, err
		}
	}
	if err := l.write("trials", name, rowsOf([]row.Trial{trial})); err != nil {
		return trial, err
	}
	l.trials = append(l.trials, trial)
	return trial, nil
}
