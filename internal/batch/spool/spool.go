// Package spool is the part of a store through which a coordinator and its jobs talk.
//
//	3-1/              a ticket: the first job for the third cell
//	  order.json      the job's spec, from before it is submitted until the run has all that it will get from it
//	  closed.json     says that the job is called off
//	  output.log      the job's output
//	  0-k3f9x2ab/     a lease: the job's first start, and all that it has recorded
//	  receipt.json    the result of a job that came to an end of its own
//
// A job writes nothing outside its ticket, and only the coordinator takes files from there into the run. So a job that was
// given up for dead can change nothing, even if it never notices. Nothing is locked, renamed or linked, which any store can
// keep to, and either side may be killed at any point.
package spool

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"assay/internal/record"
)

const (
	specFile   = "order.json"
	closedFile = "closed.json"
	resultFile = "receipt.json"
	// OutputFile is the name of a job's output in its ticket.
	OutputFile = "output.log"
)

// ErrClosed is what a job is told whose cell is no longer its own.
var ErrClosed = errors.New("this job has been called off, or another has taken over its cell")

// Spool is the folder of one run's jobs.
type Spool struct{ Files record.Files }

// KeepExperiment writes the text under a name that changes with it, and returns that.
func (s Spool) KeepExperiment(text []byte) (string, error) {
	name := fmt.Sprintf("experiment-%.8x.json", sha256.Sum256(text))
	return name, s.Files.Put(name, bytes.NewReader(text))
}

// Ticket is the folder of one submission: the Nth for the cell at a position.
type Ticket struct {
	Spool
	Cell, N int
}

// Ticket names the nth ticket of a cell.
func (s Spool) Ticket(cell, n int) *Ticket { return &Ticket{s, cell, n} }

// Named is the ticket whose Name that is, or nil.
func (s Spool) Named(name string) *Ticket {
	t := &Ticket{Spool: s}
	if _, _ = fmt.Sscanf(name, "%d-%d", &t.Cell, &t.N); t.Name() != name {
		return nil
	}
	return t
}

// Tickets lists each cell's in order.
func (s Spool) Tickets() (tickets []*Ticket, err error) {
	names, err := s.Files.Names(".")
	for _, name := range names {
		if t := s.Named(name); t != nil {
			tickets = append(tickets, t)
		}
	}
	slices.SortStableFunc(tickets, func(a, b *Ticket) int { return cmp.Compare(a.N, b.N) })
	return tickets, err
}

// Name is unique in the spool.
func (t *Ticket) Name() string { return fmt.Sprintf("%d-%d", t.Cell, t.N) }

// Location is the ticket's path or URL.
func (t *Ticket) Location() string { return t.Files.Location(t.Name()) }

func (t *Ticket) key(name string) string { return path.Join(t.Name(), name) }

// Output is the key of the job's output.
func (t *Ticket) Output() string { return t.key(OutputFile) }

// Open writes the job's spec.
func (t *Ticket) Open(spec any) error { return t.write(t.key(specFile), spec) }

// Spec reads what Open wrote. It fails with ErrClosed once Close has begun, and with fs.ErrNotExist if the spec does not show yet.
func (t *Ticket) Spec(into any) error {
	err := t.read(t.key(specFile), into)
	names, listErr := t.Files.Names(t.Name())
	if slices.Contains(names, closedFile) {
		return ErrClosed
	}
	return cmp.Or(err, listErr)
}

// Close shuts the ticket's job out, whether it is yet to start or still running, and passes all that it has handed in to adopt.
// Once it has succeeded, to repeat it does nothing: what the job hands in after that is never looked at.
func (t *Ticket) Close(adopt func([]record.HandedIn) error) error {
	state, err := t.state()
	if err != nil || state.closed && !state.hasSpec {
		return err
	}
	if err := t.write(t.key(closedFile), struct{}{}); err != nil {
		return err
	}
	// A job that takes its lease looks for that file afterwards, so these are all the leases that can have anything.
	if state, err = t.state(); err != nil {
		return err
	}
	for _, lease := range state.leases {
		if err := lease.unlink(); err != nil {
			return err
		}
	}
	_, files, err := newestJournal(state.leases)
	if err == nil {
		err = adopt(files)
	}
	if err != nil {
		return err
	}
	return t.Files.Remove(t.key(specFile))
}

// Finish writes the job's result.
func (t *Ticket) Finish(result any) error { return t.write(t.key(resultFile), result) }

// Result reads what Finish wrote.
func (t *Ticket) Result(into any) error { return t.read(t.key(resultFile), into) }

// ticketState is what one look at a ticket's folder shows.
type ticketState struct {
	hasSpec, closed bool
	// leases are in order, and the last is the one that counts.
	leases []*Lease
}

func (t *Ticket) state() (state ticketState, err error) {
	names, err := t.Files.Names(t.Name())
	state.hasSpec, state.closed = slices.Contains(names, specFile), slices.Contains(names, closedFile)
	for _, name := range names {
		if lease := t.leaseNamed(name); lease != nil {
			state.leases = append(state.leases, lease)
		}
	}
	slices.SortFunc(state.leases, compareLeases)
	return state, err
}

func (s Spool) write(key string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return s.Files.Put(key, bytes.NewReader(append(data, '\n')))
}

func (s Spool) read(key string, into any) error {
	data, err := fs.ReadFile(s.Files, key)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", s.Files.Location(key), err)
	}
	return nil
}
