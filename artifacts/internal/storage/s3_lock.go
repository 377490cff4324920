package storage

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"assay/internal/lib/durable"
	"assay/internal/lib/sleep"
)

// LeaseTerm is how long a lock in a bucket outlasts its last renewal. Tests shorten it.
//
// The holder renews it five times a term, and begins no write in its last third, which is left for writes to land in.
// No clock is held against another: the holder times itself, and others go by the server's Date and Last-Modified.
var LeaseTerm = 15 * time.Second

// ageError is the most by which an age in whole seconds may overstate the true one.
const ageError = time.Second

var errLost = errors.New("this process stalled or was cut off, and another has taken over its lock")

// claim is the content of a lock.
type claim struct {
	// Holder is new each time that the lock is taken, and Renewal gives each write another version.
	Holder   string `json:"holder"`
	Renewal  int64  `json:"renewal"`
	TermMS   int64  `json:"term_ms"`
	Released bool   `json:"released"`
	// Seized means that some earlier holder never let go, and may yet wake. Such a lock is never removed:
	// some servers let If-Match create an object, so that holder's renewal would then succeed.
	Seized bool `json:"seized"`
	// Machine names the processes among which PID is one, or is empty.
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
}

func (c claim) term() time.Duration { return time.Duration(c.TermMS) * time.Millisecond }

// thisMachine differs after a reboot and in each container. Only Linux tells.
var thisMachine = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	space, spaceErr := os.Readlink("/proc/self/ns/pid")
	name, nameErr := os.Hostname()
	if errors.Join(bootErr, spaceErr, nameErr) != nil {
		return ""
	}
	return name + " " + string(boot[:min(len(boot), 36)]) + " " + space
})

// died reports whether the holder is known to be gone, which only its own machine can know.
func (c claim) died() bool {
	return c.Machine != "" && c.Machine == thisMachine() && c.PID > 0 && errors.Is(syscall.Kill(c.PID, 0), syscall.ESRCH)
}

// storedClaim is a lock as it was read. One that is not there is released, and has no version.
type storedClaim struct {
	claim
	object
}

// left is how much longer the holder may write, unless it renews the lock.
func (s storedClaim) left() time.Duration {
	if s.Released {
		return 0
	}
	return s.term() + ageError - s.age
}

func (b *bucket) readClaim(ctx context.Context, key string) (s storedClaim, err error) {
	content, about, err := b.getBytes(ctx, key, 1<<16)
	if errors.Is(err, fs.ErrNotExist) {
		return storedClaim{claim: claim{Released: true}}, nil
	}
	// A store that was copied from a folder has empty locks.
	if s.object = about; json.Unmarshal(content, &s.claim) != nil {
		s.claim = claim{Released: true}
	}
	return s, err
}

// Locked implements Backend.
func (s s3Folder) Locked(key string) bool {
	stored, err := s.bucket.readClaim(context.Background(), s.whole(key))
	return err == nil && stored.left() > 0 && !stored.died()
}

// Lock takes the key with a conditional write. It watches a lock that is held until that is renewed, or has run out.
func (s s3Folder) Lock(ctx context.Context, key string) (Lock, error) {
	if err := s.bucket.checkConditions(ctx); err != nil {
		return nil, durable.Wrap(s.Location("."), err)
	}
	l := &lease{bucket: s.bucket, key: s.whole(key), term: LeaseTerm}
	l.claim = claim{Holder: rand.Text(), TermMS: l.term.Milliseconds(), Machine: thisMachine(), PID: os.Getpid()}
	err := l.write(ctx)
	for errors.Is(err, errLost) {
		var free storedClaim
		if free, err = s.bucket.awaitFree(ctx, l.key); err == nil {
			l.seized = free.Seized || !free.Released && !free.died()
			l.version, l.claim.Seized = free.version, l.seized
			err = l.write(ctx)
		}
	}
	if errors.Is(err, ErrLocked) {
		return nil, err
	} else if err != nil {
		return nil, durable.Wrap(s.Location(key), err)
	}
	l.ctx, l.end = context.WithCancelCause(context.WithValue(context.Background(), outOfTurn{}, true))
	go func() {
		for sleep.For(l.ctx, l.term/5) == nil {
			_ = l.renew()
		}
	}()
	return l, nil
}

// awaitFree gives the lock as it is once it may be replaced.
func (b *bucket) awaitFree(ctx context.Context, key string) (storedClaim, error) {
	first, err := b.readClaim(ctx, key)
	if err != nil {
		return first, err
	}
	wait := first.left()
	if first.died() {
		// What it had sent may still be on its way.
		wait = min(wait, first.term()/15)
	}
	for until := time.Now().Add(wait); time.Now().Before(until); {
		if err := sleep.For(ctx, min(time.Until(until), LeaseTerm/50)); err != nil {
			return first, err
		}
		switch now, err := b.readClaim(ctx, key); {
		case err != nil:
			return first, err
		case now.Released:
			return now, nil
		case now.version != first.version && now.died():
			return b.awaitFree(ctx, key)
		case now.version != first.version:
			return first, ErrLocked
		}
	}
	return first, nil
}

// lease is a Lock that lasts while it is renewed.
type lease struct {
	bucket *bucket
	key    string
	term   time.Duration
	seized bool
	// ctx ends when the lease is lost or given up.
	ctx context.Context
	end context.CancelCauseFunc
	// renewed is when the latest write that succeeded was begun.
	renewed atomic.Pointer[time.Time]

	writing sync.Mutex
	claim   claim
	version string
}

// write replaces the version that was last seen, or a later one of this holder's whose answer was lost.
func (l *lease) write(ctx context.Context) error {
	l.claim.Renewal++
	content, _ := json.Marshal(l.claim)
	for began := time.Now(); ; {
		version, err := l.bucket.put(ctx, nil, l.key, l.version, payloadOf(content))
		if errors.Is(err, errChanged) || errors.Is(err, fs.ErrNotExist) {
			var stored storedClaim
			stored, err = l.readBack(ctx)
			if version = stored.version; err == nil && stored.claim != l.claim {
				if version == l.version {
					return errNoConditions
				}
				l.version = version
				continue
			}
		}
		if err == nil {
			l.version = version
			l.renewed.Store(&began)
		}
		return err
	}
}

func (l *lease) readBack(ctx context.Context) (storedClaim, error) {
	stored, err := l.bucket.readClaim(ctx, l.key)
	if err == nil && stored.Holder != l.claim.Holder {
		err = errLost
	}
	return stored, err
}

// fresh asks both of this machine's clocks, since the steady one stands still while the machine sleeps.
func (l *lease) fresh() bool {
	renewed := *l.renewed.Load()
	return max(time.Since(renewed), time.Since(renewed.Round(0))) < l.term*2/3
}

func (l *lease) renew() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	err := l.write(l.ctx)
	if errors.Is(err, errLost) {
		l.end(err)
	}
	return err
}

// Held takes up again a lease that has lapsed, if no one else has.
func (l *lease) Held() error {
	for tries := 0; l.ctx.Err() == nil && !l.fresh(); tries++ {
		if tries == 5 {
			return &unavailable{reason: l.bucket.server + " answers too slowly for a lock to be kept"}
		}
		if err := l.renew(); err != nil {
			return err
		}
	}
	return context.Cause(l.ctx)
}

func (l *lease) Unlock() {
	l.giveUp(func(ctx context.Context) error {
		l.claim.Released = true
		return l.write(ctx)
	})
}

func (l *lease) Remove() {
	if l.seized || l.Held() != nil {
		l.Unlock()
		return
	}
	l.giveUp(func(ctx context.Context) error { return l.bucket.delete(ctx, nil, l.key) })
}

// giveUp does not try for long, since the lease runs out by itself.
func (l *lease) giveUp(tell func(context.Context) error) {
	if l.ctx.Err() != nil {
		return
	}
	// A renewal under way is let finish, or it could land after the lock's removal.
	abort := time.AfterFunc(l.term/5, func() { l.end(fs.ErrClosed) })
	defer abort.Stop()
	l.writing.Lock()
	defer l.writing.Unlock()
	l.end(fs.ErrClosed)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), connectLimit)
	defer cancel()
	_ = tell(ctx)
}
