package workload

import (
	"fmt"
	"math"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/traffic/load"
)

// Session is a recorded graph of requests. Each of its calls comes after those that it waits for.
type Session struct {
	Name  string // where it was read, for messages
	Calls []Call
}

// Call is one request of a session.
type Call struct {
	// It is sent Pause after the last of the calls in After has ended, or with none after the session's start.
	After []int32
	Pause time.Duration

	Input, Output int32 // tokens: of the whole prompt, and of the reply
	// The first Shared tokens of the prompt are those of call From. If From is noCall,
	// they are those of Opening, the blocks with which other sessions open too.
	From, Shared int32
	Opening      []int32
}

const noCall = -1

// MostSessions bounds the sessions that an open loop starts under way.
const MostSessions = load.MostSessions

// DefaultMaxThink is the longest recorded pause that is kept, unless the user says otherwise.
const DefaultMaxThink = time.Minute

// The pace of a usual server. It weighs the moments at which a session may be entered, and no figure rests on it.
const (
	nominalOutputToken = 20 * time.Millisecond
	nominalInputToken  = 50 * time.Microsecond
)

func (c Call) nominal() time.Duration {
	return time.Duration(c.Output)*nominalOutputToken + time.Duration(c.Input-c.Shared)*nominalInputToken
}

// ends gives the time from the session's start to the end of each call, if each takes pace times its nominal time.
func (s Session) ends(pace float64) []float64 {
	ends := make([]float64, len(s.Calls))
	for i, c := range s.Calls {
		for _, before := range c.After {
			ends[i] = max(ends[i], ends[before])
		}
		ends[i] += c.Pause.Seconds() + pace*c.nominal().Seconds()
	}
	return ends
}

func seconds(s float64) time.Duration {
	return time.Duration(math.Round(min(max(0, s), math.MaxInt32) * float64(time.Second)))
}

// row stands for a session among a workload's rows, with the lengths of its first request.
func (s Session) row(at time.Duration) Row {
	return Row{Input: s.Calls[0].Input, Output: s.Calls[0].Output, At: at, Weight: 1}
}

// AddSession appends a session, which must have a call, and its row.
func (w *Workload) AddSession(s Session, at time.Duration) {
	w.Sessions, w.Rows = append(w.Sessions, s), append(w.Rows, s.row(at))
}

// takeApart makes a row of each request of sessions whose prompts are whole. It keeps no times and no sharing.
func (w *Workload) takeApart() {
	turns := slices.Concat(w.Scripts...)
	w.Rows, w.Scripts, w.Timed, w.BlockTokens = nil, nil, false, 0
	for c := range w.calls {
		w.Rows = append(w.Rows, Row{Input: c.Input, Output: c.Output, Weight: 1})
	}
	for _, turn := range turns {
		w.Scripts = append(w.Scripts, Script{turn})
	}
	w.Sessions, w.WholeTurns = nil, false
}

// Check says what is wrong with a session that was stored, and may have been damaged.
func (s Session) Check() error {
	for i, c := range s.Calls {
		later := func(other int32) bool { return other < 0 || int(other) >= i }
		if slices.ContainsFunc(c.After, later) || c.From != noCall && later(c.From) || c.Pause < 0 || c.Shared < 0 || c.Shared > c.Input {
			return fmt.Errorf("request %d of %s cannot be played", i+1, s.Name)
		}
	}
	return nil
}

func (w *Workload) calls(yield func(*Call) bool) {
	for _, s := range w.Sessions {
		for i := range s.Calls {
			if !yield(&s.Calls[i]) {
				return
			}
		}
	}
}

func (w *Workload) countCalls() (n int) {
	for _, s := range w.Sessions {
		n += len(s.Calls)
	}
	return n
}

// ReplacePauses gives every request that follows another the same pause.
func (w *Workload) ReplacePauses(think time.Duration) {
	for c := range w.calls {
		if c.Pause = think; len(c.After) == 0 {
			c.Pause = 0
		}
	}
}

// CapPauses shortens the longer pauses, and notes how many.
func (w *Workload) CapPauses(most time.Duration) {
	var pauses, capped int
	var longest time.Duration
	for c := range w.calls {
		if c.Pause > 0 {
			pauses++
		}
		if c.Pause > most {
			capped, longest, c.Pause = capped+1, max(longest, c.Pause), most
		}
	}
	if capped > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("%s of %s, of up to %s, %s cut to maxThink (%s), so sessions come back sooner than they did; raise maxThink to keep them",
			words.Count(int64(capped)), words.Plural(pauses, "pause"), words.Pause(longest), wasOrWere(capped), words.Pause(most)))
	}
}

func wasOrWere(n int) string {
	if n == 1 {
		return "was"
	}
	return "were"
}

// MeanPause is that before a later turn.
func (w *Workload) MeanPause() time.Duration {
	if w.Sessions == nil {
		return w.Think
	}
	var sum float64
	for c := range w.calls {
		sum += c.Pause.Seconds()
	}
	return seconds(sum / float64(max(1, w.countCalls()-len(w.Sessions))))
}

// SessionLength is the mean, with the pauses, on a server that takes pace times as long as a usual one.
func (w *Workload) SessionLength(pace float64) time.Duration {
	var sum float64
	for _, s := range w.Sessions {
		sum += slices.Max(s.ends(pace))
	}
	return seconds(sum / float64(len(w.Sessions)))
}

// clipSessions keeps the start of a prompt that is too long, which is the part that a cache holds.
func (w *Workload) clipSessions(maxInput, maxOutput int) {
	before, requests, cut := w.sessionSharing(), w.countCalls(), 0
	for i := range w.Sessions {
		s, row := &w.Sessions[i], &w.Rows[i]
		if w.Scripts != nil {
			shortened, capped := w.clipText(i, maxInput, maxOutput)
			row.Clipped, cut = row.Clipped || shortened > 0 || capped, cut+shortened
			continue
		}
		for j := range s.Calls {
			c := &s.Calls[j]
			if maxInput > 0 && int(c.Input) > maxInput {
				c.Input, c.Shared, row.Clipped = int32(maxInput), min(c.Shared, int32(maxInput)), true
				cut++
			}
			if maxOutput > 0 && int(c.Output) > maxOutput {
				c.Output, row.Clipped = int32(maxOutput), true
			}
		}
	}
	if w.Scripts != nil {
		w.linkTexts()
	}
	for i, s := range w.Sessions {
		w.Rows[i].Input, w.Rows[i].Output = s.Calls[0].Input, s.Calls[0].Output
	}
	if cut > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("%s of %s %s cut to maxInput, and so lose what their turns add: a cache can now hold %s of the input, and could hold %s of the file's",
			words.Count(int64(cut)), words.Plural(requests, "prompt"), wasOrWere(cut), words.Percent(w.sessionSharing()), words.Percent(before)))
	}
	if unsent := requests - w.countCalls(); unsent > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("%s of %s %s left out, since a session ends where its history outgrows maxInput; the cost of a session is that of the rest",
			words.Count(int64(unsent)), words.Plural(requests, "request"), wasOrWere(unsent)))
	}
}

// clipText counts the whole prompts that it shortens. A session whose turns add to its history ends where that outgrows maxInput.
func (w *Workload) clipText(session, maxInput, maxOutput int) (cut int, clipped bool) {
	script := w.Scripts[session]
	if !w.WholeTurns {
		w.Scripts[session], clipped = script.clip(maxInput, maxOutput)
		w.Sessions[session].Calls = w.Sessions[session].Calls[:len(w.Scripts[session])]
		return 0, clipped
	}
	for i := range script {
		if _, shortened := script[i:i+1].clip(maxInput, 0); shortened {
			cut++
		}
		_, capped := script[i:i+1].clip(0, maxOutput)
		clipped = clipped || capped
	}
	return cut, clipped
}

// sessionsFit says which request is the longest of those that cannot fit a context. Real text counts for half its estimate,
// and without the replies, so that only what cannot fit is refused.
func (w *Workload) sessionsFit(context int) error {
	var over, longest int
	var where string
	for i, s := range w.Sessions {
		fits, said := true, 0
		for j, c := range s.Calls {
			need := int(c.Input) + int(c.Output)
			if w.Scripts != nil {
				if said += w.Scripts[i][j].estimate(); w.WholeTurns {
					said = int(c.Input)
				}
				need = said/2 + int(c.Output)
			}
			if fits = fits && need <= context; need > max(context, longest) {
				longest, where = need, fmt.Sprintf("request %d of %s", j+1, s.Name)
			}
		}
		if !fits {
			over++
		}
	}
	if over == 0 {
		return nil
	}
	return fmt.Errorf("%d of its %s need more, and %s needs %d", over, words.Plural(len(w.Sessions), "session"), where, longest)
}

// appendHashed must keep its form: a run whose workload hashes otherwise cannot be resumed.
func (s Session) appendHashed(dst []byte, lengths bool) []byte {
	for _, c := range s.Calls {
		if dst = fmt.Append(dst, c.After, int64(c.Pause), ";"); lengths {
			dst = fmt.Append(dst, c.Input, c.Output, c.From, c.Shared, c.Opening, ";")
		}
	}
	return dst
}
