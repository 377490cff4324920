// Package record is how a run's raw rows are written, and asked about while it is measured.
// Package artifacts implements it; being here keeps it out of that package's promises.
package record

import (
	"context"
	"io"
	"io/fs"

	"assay/internal/row"
)

// Writer records one unsealed run. It holds the run's lock until Close.
type Writer interface {
	// Method is the version of the rules by which the run is measured.
	Method() int
	// Cells reads what has been recorded of each cell.
	Cells(names []string) (map[string]CellRecord, error)
	// Query answers from everything that has been recorded so far.
	Query(ctx context.Context, sql string) (*row.Table, error)
	// WriteScoreSheet keeps the outputs that people are to score in the run, and returns the path of a copy that they can edit.
	WriteScoreSheet(csv []byte) (string, error)
	// Seal derives the tables, stores them with the SQL that made them, and writes the manifests.
	Seal(context.Context) error
	// Close gives up the lock and closes the run, which stays as it is, sealed or not.
	Close()
	// Discard removes a run that has measured nothing, and closes it.
	Discard()

	Shared
}

// Shared is what it takes to share a run with batch jobs.
type Shared interface {
	Address() Address
	// Spool is the folder through which the jobs are directed. Closing a sealed run removes it.
	Spool() Files
	// Superseded fails if another process is known to have taken over the run, and so its jobs.
	Superseded() error
	// Refresh makes what other machines have recorded show here.
	Refresh()
	// Adopt takes files that a cell's job has handed in into the run, in order. It can be repeated.
	Adopt(cell string, files []HandedIn) error
	// RemoveOrphansOf clears away the parts of the cells' unfinished records. No job may be out for them.
	RemoveOrphansOf(cells []string) error
	// LogsUnder gives the paths, on this machine, of the server logs that a job wrote under the key of its lease.
	LogsUnder(lease string) ([]string, error)
	// KeepJobLog stores one of a job's logs in the run.
	KeepJobLog(job, name string, fill func(io.Writer) error) error
}

// Address is a run's path or URL.
type Address string

// Files is a folder of a store, which other machines write to as well. Reading it gives what is there now.
type Files interface {
	fs.FS
	// Names lists what is just inside a folder, in order. One that is not there is empty.
	Names(folder string) ([]string, error)
	// Put makes or replaces a file, which shows only when it is whole.
	Put(key string, content io.Reader) error
	// Remove takes away a file, a link or a folder, if there is one.
	Remove(key string) error
	// Location is a key's path if IsFolder, and otherwise its URL.
	Location(key string) string
	IsFolder() bool
}

// Claim is the part of a run that a process may write while others write the rest.
type Claim struct {
	// Cells are those of the process that submits the jobs, which has the run's lock.
	Cells []string
	// Lease is a job's.
	Lease Lease
}

// Lease is the folder in the spool that takes all that a job writes. It is not safe for concurrent use.
type Lease interface {
	Key() string
	// HandIn offers the run a file. It counts only with the next one that is the last of a record.
	HandIn(name string, last bool, content io.Reader) (HandedIn, error)
	// Pending lists what this job and others have handed in, and the run may not have adopted yet.
	Pending() ([]HandedIn, error)
}

// HandedIn is a raw file that a job has written, with its name in the run and its key in the spool.
type HandedIn struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Originals are what a run keeps of the files that it was made from.
type Originals struct {
	// Resolved is the experiment with its cells spelled out, and Withheld the checks of the secrets
	// that were taken out of it. An imported run has neither.
	Resolved, Withheld []byte
	// Copies has the content of those of the run's sources that are stored whole, by their place among the sources.
	Copies map[int][]byte
}

// CellRecord is one cell's part of a run. It writes only files that bear the cell's name,
// so that cells can be measured side by side with no lock between them.
type CellRecord interface {
	// Trials and Events are what has been recorded so far, inherited rows included, in order.
	Trials() []row.Trial
	Events() []row.Event
	// AddEvent adds an event, with the facts that were established for it.
	AddEvent(row.Event, ...row.Fact) error
	// Begin starts the cell's next trial. Its rows take their stage and load from the arguments.
	Begin(stage string, load float64) (Trial, error)
	// Log opens the file that the cell's server log is appended to.
	Log() (io.WriteCloser, error)
	// Outputs returns the texts of one trial, and every score that they have been given.
	Outputs(trial int64) ([]row.Output, []row.Score, error)
	// Score adds a revision of scores to one trial's outputs.
	Score(trial int64, scores []row.Score) error
	// Only is a way to query the SQL that will make the run's tables, over only the trials that keep
	// accepts, of this cell and of any others in the run. The tables then hold figures for those trials alone.
	Only(keep func(row.Trial) bool, others ...CellRecord) row.Query
}

// Trial streams one trial's requests to disk. Nothing of it counts until Finish.
type Trial interface {
	// Add records one request. It is not safe for concurrent use.
	Add(*row.Request) error
	// SetLogprobs gives the rows that Finish is to store beside the outputs.
	SetLogprobs([]row.Logprob)
	// Finish stores the requests, the outputs and the telemetry, and last of all the trial, which it returns with its number.
	Finish(row.Trial, []row.Output, []row.Sample) (row.Trial, error)
}
