package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"assay/internal/record"
)

// A lease's journal has the files that its job has recorded, numbered in the order of their writing. However
// late or out of order they show, those up to the first gap are what a crash could have left in the run itself.
const (
	journalFolder = "journal"
	// earlierFile lists the files of earlier starts that come before the journal's own. A lease hands in nothing until it has one.
	earlierFile = "earlier.json"
	// A file is marked as the last of a record, such as a trial, or as a part that waits for it.
	lastMark, partMark = "last", "part"
	// slash stands for one in a file's name, so that the journal is a single folder.
	slash = "~"
)

// HandIn implements record.Lease.
func (l *Lease) HandIn(name string, last bool, content io.Reader) (record.HandedIn, error) {
	mark := partMark
	if last {
		mark = lastMark
	}
	file := record.HandedIn{Name: name, Key: l.key(fmt.Sprintf("%s/%08d.%s.%s", journalFolder, l.handedIn, mark, strings.ReplaceAll(name, "/", slash)))}
	err := l.Held()
	if err == nil {
		err = l.ticket.Files.Put(file.Key, content)
	}
	if err == nil {
		l.handedIn++
	}
	return file, err
}

// journal lists the files of whole records, in order. It fails with fs.ErrNotExist if the lease has not begun one.
func (l *Lease) journal() (files []record.HandedIn, err error) {
	if err := l.ticket.read(l.key(earlierFile), &files); err != nil {
		return nil, err
	}
	names, err := l.ticket.Files.Names(l.key(journalFolder))
	whole := len(files)
	for i, entry := range names {
		rest, inOrder := strings.CutPrefix(entry, fmt.Sprintf("%08d.", i))
		if !inOrder {
			break
		}
		mark, name, _ := strings.Cut(rest, ".")
		files = append(files, record.HandedIn{Name: strings.ReplaceAll(name, slash, "/"), Key: l.key(journalFolder + "/" + entry)})
		if mark == lastMark {
			whole = len(files)
		}
	}
	return files[:whole], err
}

// newestJournal is that of the last of the leases that has one.
func newestJournal(leases []*Lease) (*Lease, []record.HandedIn, error) {
	for _, lease := range slices.Backward(leases) {
		if files, err := lease.journal(); !errors.Is(err, fs.ErrNotExist) {
			return lease, files, err
		}
	}
	return nil, nil, nil
}

// HandedIn lists the files that the run may adopt while the job goes on. Each list begins with the one before, unless it is empty.
func (t *Ticket) HandedIn() ([]record.HandedIn, error) {
	leases, err := t.Leases()
	if err != nil {
		return nil, err
	}
	lease, files, err := newestJournal(leases)
	if err != nil || len(files) == 0 {
		return nil, err
	}
	// A later start may have gone on from fewer of them.
	if err := lease.Held(); errors.Is(err, ErrClosed) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return files, nil
}

// Pending implements record.Lease. Jobs see one another's spending through it even while no coordinator runs.
func (l *Lease) Pending() ([]record.HandedIn, error) {
	files, err := l.journal()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrClosed
	} else if err != nil {
		return nil, err
	}
	tickets, err := l.ticket.Tickets()
	if err != nil {
		return nil, err
	}
	for _, t := range tickets {
		if t.Cell == l.ticket.Cell || l.spent[t.Name()] {
			continue
		}
		state, err := t.state()
		if err != nil {
			return nil, err
		}
		if l.spent[t.Name()] = state.closed && !state.hasSpec; state.hasSpec {
			_, theirs, err := newestJournal(state.leases)
			if err != nil {
				return nil, err
			}
			files = append(files, theirs...)
		}
	}
	return files, nil
}
