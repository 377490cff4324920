package spool

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const heldFile = "held"

// Lease is the folder of one start of a job. It implements record.Lease.
type Lease struct {
	ticket *Ticket
	// Restarts is what Take was given.
	Restarts int
	// name also has a random part, since a cluster may start one job twice without counting it.
	name string
	// handedIn counts the files in the lease's journal.
	handedIn int
	// spent are the tickets that are known to have nothing more for the run.
	spent map[string]bool
}

var leaseName = regexp.MustCompile(`^(\d{1,9})(-\w+)?$`)

func (t *Ticket) leaseNamed(name string) *Lease {
	match := leaseName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	restarts, _ := strconv.Atoi(match[1])
	return &Lease{ticket: t, Restarts: restarts, name: name, spent: map[string]bool{}}
}

func compareLeases(a, b *Lease) int {
	return cmp.Or(cmp.Compare(a.Restarts, b.Restarts), cmp.Compare(a.name, b.name))
}

// Take gives a job its lease, which ends those of its earlier starts, and goes on from what they have handed in.
//
// The lease shows before it looks at theirs, and the coordinator looks for a later lease after it has looked at one.
// So whatever the coordinator takes from an earlier start is part of what this one goes on from.
func (t *Ticket) Take(restarts int) (*Lease, error) {
	state, err := t.state()
	if err != nil {
		return nil, err
	}
	if state.closed || !state.hasSpec || slices.ContainsFunc(state.leases, func(l *Lease) bool { return l.Restarts >= restarts }) {
		return nil, ErrClosed
	}
	lease := t.leaseNamed(fmt.Sprintf("%d-%.8s", restarts, strings.ToLower(rand.Text())))
	if err := t.Files.Put(lease.key(heldFile), strings.NewReader("")); err != nil {
		return nil, err
	}
	if state, err = t.state(); err != nil {
		return nil, err
	}
	_, earlier, err := newestJournal(slices.DeleteFunc(state.leases, func(l *Lease) bool { return compareLeases(l, lease) >= 0 }))
	if err == nil {
		err = t.write(lease.key(earlierFile), earlier)
	}
	if err != nil {
		return nil, err
	}
	return lease, lease.Held()
}

// Leases lists those that were ever taken.
func (t *Ticket) Leases() ([]*Lease, error) {
	state, err := t.state()
	return state.leases, err
}

// Key is the lease's folder in the spool.
func (l *Lease) Key() string { return l.ticket.key(l.name) }

func (l *Lease) key(name string) string { return path.Join(l.Key(), name) }

// Held fails with ErrClosed once the ticket is closed, or a later start has a lease.
func (l *Lease) Held() error {
	state, err := l.ticket.state()
	if err == nil && (state.closed || !state.hasSpec || slices.ContainsFunc(state.leases, func(other *Lease) bool { return compareLeases(other, l) > 0 })) {
		return ErrClosed
	}
	return err
}

// unlink shuts out a job of an earlier release, whose lease has no random part. Those write straight into the run, through links.
func (l *Lease) unlink() error {
	if strings.Contains(l.name, "-") {
		return nil
	}
	remove := func(name string) error { return l.ticket.Files.Remove(l.key(name)) }
	return cmp.Or(remove(heldFile), remove("data/raw"), remove("data/inherited"))
}
