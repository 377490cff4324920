package artifacts

import (
	"cmp"

	"assay/artifacts/internal/columnar"
	"assay/internal/durable"
	"assay/internal/row"
)

// TrialWriter streams one trial's requests to disk. Nothing of the trial counts until Finish.
type TrialWriter struct {
	l        *Ledger
	trial    row.Trial
	file     *durable.File
	requests *columnar.Writer[row.Request]
	err      error
}

// Begin starts the cell's next trial. Its rows take their stage and load from the arguments.
func (l *Ledger) Begin(stage string, load float64) (*TrialWriter, error) {
	t := &TrialWriter{l: l, trial: row.Trial{Cell: l.cell, Trial: int64(len(l.Trials)) + 1, Stage: stage, Load: load}}
	var err error
	if t.file, err = durable.Create(t.path()); err != nil {
		return nil, err
	}
	t.requests, t.err = columnar.NewWriter[row.Request](t.file, l.w.key())
	return t, nil
}

func (t *TrialWriter) path() string {
	return t.l.w.rawPath("requests", numbered(t.l.cell, t.trial.Trial))
}

// Add records one request. It is not safe for concurrent use.
func (t *TrialWriter) Add(request *row.Request) error {
	if t.err == nil {
		request.Cell, request.Trial, request.Stage, request.Load = t.trial.Cell, t.trial.Trial, t.trial.Stage, t.trial.Load
		t.err = t.requests.Append(request)
	}
	return durable.Wrap(t.path(), t.err)
}

// Finish stores the requests, the outputs and the telemetry, and last of all the trial, which it returns with its number.
func (t *TrialWriter) Finish(trial row.Trial, outputs []row.Output, samples []row.Sample) (row.Trial, error) {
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
	l.Trials = append(l.Trials, trial)
	return trial, nil
}
