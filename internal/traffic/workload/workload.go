// Package workload holds the lengths, arrival times and prompts that a trial replays, draws from them
// by seed, and writes prompts of a given length.
package workload

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// Row is the shape of one request. It is kept to 24 bytes, as a trace can have tens of millions.
type Row struct {
	Input, Output int32         // tokens
	At            time.Duration // from the first row; 0 without times
	Weight        float32       // relative to the other rows; 1 in a trace
	Clipped       bool
}

// Workload is a set of rows in order of arrival. It must not be copied, and its rows must not be
// changed while they are drawn from.
type Workload struct {
	Rows        []Row
	Dropped     int  // rows left out because a length was zero, or there was nothing to send
	Timed       bool // the trace has a time column
	UnitAssumed bool // its times are numbers of no stated unit, and were read as seconds
	// Notes say what else the file holds that is not sent, and what else had to be guessed.
	Notes []string

	// Blocks, if not nil, names the prefix blocks of each row. BlockTokens is their size, or 0 if the file does not show it.
	Blocks      [][]int32
	BlockTokens int
	// Scripts, if not nil, has each row's real text. The row then has its first turn's cap, and an estimate of its length.
	Scripts []Script
	// Sessions, if not nil, has each row's recorded session. The row then has the lengths of its first request. With
	// Scripts, each call has a turn, which is its whole prompt if WholeTurns, and otherwise what it adds to the history.
	Sessions   []Session
	WholeTurns bool

	// Generated prompts open with one of Systems shared texts of System tokens, which their rows do not count.
	System, Systems int
	Turns           int           // of each generated conversation; 0 or 1 for none
	Think           time.Duration // between the turns of any conversation

	Kinds

	mu     sync.Mutex
	strata []stratum // made by the first call of Draws
}

// MeanTurns is how many requests a row stands for.
func (w *Workload) MeanTurns() float64 {
	if w.Sessions != nil {
		return float64(w.countCalls()) / float64(len(w.Sessions))
	}
	if w.Scripts == nil {
		return float64(max(1, w.Turns))
	}
	turns := 0
	for _, s := range w.Scripts {
		turns += len(s)
	}
	return float64(turns) / float64(len(w.Scripts))
}

// UsesReplies reports whether later turns repeat the server's own replies.
func (w *Workload) UsesReplies() bool {
	if w.Sessions != nil {
		return w.Scripts != nil && !w.WholeTurns
	}
	return w.MeanTurns() > 1
}

// LongTurns is the turn by which 99 % of the workload's requests have been made.
func (w *Workload) LongTurns() int {
	if w.Scripts == nil {
		return w.Turns
	}
	var reaching []int // how many conversations reach each turn
	requests := 0
	for _, script := range w.Scripts {
		reaching = append(reaching, make([]int, max(0, len(script)-len(reaching)))...)
		for turn := range script {
			reaching[turn]++
		}
		requests += len(script)
	}
	turn := 0
	for made := 0; 100*made < 99*requests; turn++ {
		made += reaching[turn]
	}
	return turn
}

// Shares reports whether requests can have a prefix in common.
func (w *Workload) Shares() bool {
	return w.Blocks != nil || w.Scripts != nil || w.Sessions != nil || w.System > 0 || w.Turns > 1
}

// Reserve makes room for n rows. Past a million it also has the collector run sooner: by
// default the heap may grow to twice the rows' size, and rows hold no pointers for it to follow.
func (w *Workload) Reserve(n int) {
	if n > 1<<20 && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
		runtime.GC()
	}
	w.Rows = slices.Grow(w.Rows, n)
}

// Clip shortens longer rows in place and marks them. A limit of 0 is none.
func (w *Workload) Clip(maxInput, maxOutput int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.strata = nil; w.Sessions != nil {
		w.clipSessions(maxInput, maxOutput)
		return
	}
	for i := range w.Rows {
		r := &w.Rows[i]
		if w.Scripts != nil {
			var clipped bool
			w.Scripts[i], clipped = w.Scripts[i].clip(maxInput, maxOutput)
			*r = w.Scripts[i].row(clipped || r.Clipped)
			continue
		}
		if maxInput > 0 && int(r.Input) > maxInput {
			r.Input, r.Clipped = int32(maxInput), true
		}
		if maxOutput > 0 && int(r.Output) > maxOutput {
			r.Output, r.Clipped = int32(maxOutput), true
		}
	}
}
