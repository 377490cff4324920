// Package spool is the folder through which a coordinator and its jobs talk, on a file system that they share.
//
//	3-1/            a ticket: the first job for the third cell
//	  order.json    the job's spec, written before it is submitted, and renamed to closed.json when it may write no more
//	  output.log    the job's output
//	  0/            a lease: the job's first start
//	  receipt.json  the result of a job that came to an end of its own
//
// Each file has one writer and nothing is locked, so either side may be killed at any point.
package spool

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"assay/internal/lib/durable"
)

const (
	specFile   = "order.json"
	closedFile = "closed.json"
	resultFile = "receipt.json"
)

// ErrClosed is what a job is told whose cell is no longer its own.
var ErrClosed = errors.New("this job has been called off, or another has taken over its cell")

// Spool is the folder of one run's jobs.
type Spool string

// KeepExperiment writes the text under a name that changes with it, and returns the path.
func (s Spool) KeepExperiment(text []byte) (string, error) {
	path := filepath.Join(string(s), fmt.Sprintf("experiment-%.8x.json", sha256.Sum256(text)))
	return path, durable.WriteBytes(path, 0o644, text)
}

// Ticket is the folder of one submission.
type Ticket string

// Ticket names the nth ticket of a cell.
func (s Spool) Ticket(cell, n int) Ticket {
	return Ticket(filepath.Join(string(s), fmt.Sprintf("%d-%d", cell, n)))
}

// Tickets lists each cell's in order.
func (s Spool) Tickets() ([]Ticket, error) {
	entries, err := os.ReadDir(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var tickets []Ticket
	for _, entry := range entries {
		if t := Ticket(filepath.Join(string(s), entry.Name())); entry.IsDir() {
			if cell, n := t.Numbers(); t == s.Ticket(cell, n) {
				tickets = append(tickets, t)
			}
		}
	}
	slices.SortStableFunc(tickets, func(a, b Ticket) int {
		_, m := a.Numbers()
		_, n := b.Numbers()
		return cmp.Compare(m, n)
	})
	return tickets, nil
}

// Name is unique in the spool.
func (t Ticket) Name() string { return filepath.Base(string(t)) }

// Numbers are those that Spool.Ticket was given.
func (t Ticket) Numbers() (cell, n int) {
	_, _ = fmt.Sscanf(t.Name(), "%d-%d", &cell, &n)
	return cell, n
}

func (t Ticket) path(name string) string { return filepath.Join(string(t), name) }

// Output is the file for the job's output.
func (t Ticket) Output() string { return t.path("output.log") }

// Open writes the job's spec.
func (t Ticket) Open(spec any) error { return t.write(specFile, spec) }

// Spec reads what Open wrote. It fails with ErrClosed after Close, and with fs.ErrNotExist if the spec does not show yet.
func (t Ticket) Spec(into any) error {
	err := t.read(specFile, into)
	if _, closed := os.Stat(t.path(closedFile)); err != nil && closed == nil {
		return ErrClosed
	}
	return err
}

// Close shuts the ticket's job out, whether it is yet to start or still running. It can be repeated.
func (t Ticket) Close() error {
	// The spec goes first: a job that takes a lease looks for it afterwards.
	if err := durable.Rename(t.path(specFile), t.path(closedFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, lease := range t.Leases() {
		if err := lease.revoke(); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes the job's result.
func (t Ticket) Finish(result any) error { return t.write(resultFile, result) }

// Result reads what Finish wrote.
func (t Ticket) Result(into any) error { return t.read(resultFile, into) }

func (t Ticket) write(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteBytes(t.path(name), 0o644, append(data, '\n'))
}

func (t Ticket) read(name string, into any) error {
	data, err := os.ReadFile(t.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		durable.Refresh(string(t))
		data, err = os.ReadFile(t.path(name))
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", t.path(name), err)
	}
	return nil
}
