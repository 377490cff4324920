// Package record is how a run's raw rows are written, and asked about while it is measured.
// Package artifacts implements it; being here keeps it out of that package's promises.
package record

import (
	"context"
	"io"

	"assay/internal/row"
)

// Writer records one unsealed run. It holds the run's lock until Close.
type Writer interface {
	// Ledgers reads what has been recorded of each cell.
	Ledgers(cells []string) (map[string]Ledger, error)
	// Ask answers a query from everything that has been recorded so far.
	Ask(ctx context.Context, query string) ([]Row, error)
	// Handout keeps a file for people to work on in the run, and returns the path of a copy that they can edit.
	Handout(name string, content []byte) (string, error)
	// Seal derives the tables, stores them with the SQL that made them, and writes the manifests.
	Seal(context.Context) error
	// Close gives up the lock and closes the run, which stays as it is, sealed or not.
	Close()
	// Discard removes a run that has measured nothing, and closes it.
	Discard()
}

// Ledger is one cell's part of a run. It writes only files that bear the cell's name,
// so that cells can be measured side by side with no lock between them.
type Ledger interface {
	// Trials and Events are what has been recorded so far, inherited rows included, in order.
	Trials() []row.Trial
	Events() []row.Event
	// Record adds an event, with the facts that were established for it.
	Record(row.Event, ...row.Fact) error
	// Begin starts the cell's next trial. Its rows take their stage and load from the arguments.
	Begin(stage string, load float64) (Trial, error)
	// Log opens the file that the cell's server log is appended to.
	Log() (io.WriteCloser, error)
	// Outputs returns the texts of one trial, and every score that they have been given.
	Outputs(trial int64) ([]row.Output, []row.Score, error)
	// Score adds a revision of scores to one trial's outputs.
	Score(trial int64, scores []row.Score) error
	// Ask answers a query with the SQL that will make the run's tables, from only the trials that keep
	// accepts, of this cell and of any others in the run. The tables then hold figures for those trials alone.
	Ask(ctx context.Context, keep func(row.Trial) bool, query string, others ...Ledger) ([]Row, error)
}

// Trial streams one trial's requests to disk. Nothing of it counts until Finish.
type Trial interface {
	// Add records one request. It is not safe for concurrent use.
	Add(*row.Request) error
	// Finish stores the requests, the outputs and the telemetry, and last of all the trial, which it returns with its number.
	Finish(row.Trial, []row.Output, []row.Sample) (row.Trial, error)
}
