// Package spool is the folder through which a coordinator and its jobs talk, on a file system that they share.
//
//	3-1/            a ticket: the first job for the third cell
//	  order.json    written before the job is submitted, and renamed to closed.json when it may write no more
//	  output.log    the job's output
//	  0/            a lease: the job's first start
//	  receipt.json  written by a job that came to an end of its own
//
// Each file has one writer and nothing is locked, so either side may be killed at any point.
package spool

import (
	"cmp"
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
	orderFile   = "order.json"
	closedFile  = "closed.json"
	receiptFile = "receipt.json"
)

// ErrClosed is what a job is told whose cell is no longer its own.
var ErrClosed = errors.New("this job has been called off, or another has taken over its cell")

// Ticket is the folder of one submission.
type Ticket string

// TicketFor names the nth ticket of a cell.
func TicketFor(spool string, cell, n int) Ticket {
	return Ticket(filepath.Join(spool, fmt.Sprintf("%d-%d", cell, n)))
}

// Tickets lists a spool's, each cell's in order.
func Tickets(spool string) ([]Ticket, error) {
	entries, err := os.ReadDir(spool)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var tickets []Ticket
	for _, entry := range entries {
		if t := Ticket(filepath.Join(spool, entry.Name())); entry.IsDir() {
			if cell, n := t.Numbers(); t == TicketFor(spool, cell, n) {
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

// Numbers are those that TicketFor was given.
func (t Ticket) Numbers() (cell, n int) {
	_, _ = fmt.Sscanf(t.Name(), "%d-%d", &cell, &n)
	return cell, n
}

func (t Ticket) path(name string) string { return filepath.Join(string(t), name) }

// Output is the file for the job's output.
func (t Ticket) Output() string { return t.path("output.log") }

// Open writes the order.
func (t Ticket) Open(order any) error { return t.write(orderFile, order) }

// Order reads what Open wrote. It fails with ErrClosed after Close, and with fs.ErrNotExist if the order does not show yet.
func (t Ticket) Order(into any) error {
	err := t.read(orderFile, into)
	if _, closed := os.Stat(t.path(closedFile)); err != nil && closed == nil {
		return ErrClosed
	}
	return err
}

// Close shuts the ticket's job out, whether it is yet to start or still running. It can be repeated.
func (t Ticket) Close() error {
	// The order goes first: a job that takes a lease looks for it afterwards.
	if err := durable.Rename(t.path(orderFile), t.path(closedFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, lease := range t.Leases() {
		if err := lease.revoke(); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes the receipt.
func (t Ticket) Finish(receipt any) error { return t.write(receiptFile, receipt) }

// Receipt reads what Finish wrote.
func (t Ticket) Receipt(into any) error { return t.read(receiptFile, into) }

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
