package request

import (
	"sync/atomic"
	"time"
)

// Progress shows a reply that is still coming to another goroutine. A nil one notes nothing.
type Progress struct {
	firstToken atomic.Pointer[time.Time]
	unclear    atomic.Bool
}

// NoteFirstToken takes the time of the reply's first text.
func (p *Progress) NoteFirstToken(at time.Time) {
	if p != nil {
		p.firstToken.Store(new(at))
	}
}

// NoteUnclear is for a reply whose Result may have earlier times than it shows so far:
// one that stays open after its finish reason, or that opens with chunks that may be tokens with no text.
func (p *Progress) NoteUnclear() {
	if p != nil {
		p.unclear.Store(true)
	}
}

// FirstToken is zero if none has come. Unless the progress is telling, only the Result shows how late the reply is.
func (p *Progress) FirstToken() (at time.Time, telling bool) {
	if first := p.firstToken.Load(); first != nil {
		at = *first
	}
	return at, !p.unclear.Load()
}
