package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
	"assay/internal/lib/words"
)

// SessionOptions says how the rows of a table make sessions.
type SessionOptions struct {
	// Column has each row's session. Empty finds session_id, and "none" leaves the rows apart.
	Column string
	// History is "added" or "whole": what a row holds of its prompt. Empty tells from the rows.
	History string
}

// columns are the session's, and then the pause's.
func (o SessionOptions) columns() []tabular.Column {
	if o.Column == "none" {
		return []tabular.Column{{Optional: true}, {Optional: true}}
	}
	return []tabular.Column{
		{What: "session", Option: "columns.session", Named: o.Column, Optional: true, Usual: []string{"session_id"}},
		{What: "pause", Optional: true, Usual: []string{"delay", "delay_ms"}},
	}
}

// checkFor refuses the options that are for tables, and that a document would leave without effect.
func (o SessionOptions) checkFor(path string, kind document) error {
	switch {
	case o.History == "added":
		return fmt.Errorf("%s holds %s, whose prompts are whole; remove history", path, kind)
	case o.Column != "" && o.Column != "none":
		return fmt.Errorf(`%s holds %s, and a session is one trace; remove columns.session, or make it "none"`, path, kind)
	}
	return nil
}

// sessionRows gathers the rows of a table that share an id. It holds nothing until it has met one.
type sessionRows struct {
	SessionOptions
	r      *tabular.Reader
	column int // from which columns were asked for

	rows     int
	byID     map[string]int
	sessions []rowSession
	several  bool // a session has a second row
}

// rowSession is the rows of one session, and the pause before each, or noPause.
type rowSession struct {
	name   string
	rows   []int
	pauses []time.Duration
}

const noPause = -1

// id is "" for a row that stands alone. Only the one spelling is taken unasked, since logs
// with a "Session ID" hold lone requests of many users, and were not written to be played as sessions.
func (s *sessionRows) id() (string, error) {
	if s.Column == "none" || s.Column == "" && !strings.EqualFold(strings.TrimSpace(s.r.Name(s.column)), "session_id") {
		return "", nil
	}
	v, err := s.r.Value(s.column)
	return strings.TrimSpace(v.Text), err
}

// continues reports whether the current record is a later turn.
func (s *sessionRows) continues() bool {
	id, _ := s.id()
	_, known := s.byID[id]
	return known
}

// add takes the current record for the next row.
func (s *sessionRows) add() error {
	id, err := s.id()
	if s.rows++; id == "" || err != nil {
		return err
	}
	pause := time.Duration(noPause)
	if v, _ := s.r.Value(s.column + 1); !v.Blank() {
		ms, err := s.r.Float(s.column + 1)
		if err != nil {
			return err
		}
		if ms < 0 {
			return s.r.Errorf(s.column+1, "is negative; make it the pause before the turn, in ms")
		}
		pause = seconds(ms / 1000)
	}
	at, known := s.byID[id]
	if s.several = s.several || known; !known {
		if at = len(s.sessions); s.byID == nil {
			s.byID = map[string]int{}
		}
		s.byID[strings.Clone(id)], s.sessions = at, append(s.sessions, rowSession{name: "the session at " + s.r.Place()})
	}
	s.sessions[at].rows, s.sessions[at].pauses = append(s.sessions[at].rows, s.rows-1), append(s.sessions[at].pauses, pause)
	return nil
}

// all has a session of one for each row that has no id, and is in the order of the first rows.
func (s *sessionRows) all() []rowSession {
	taken, all := make([]bool, s.rows), slices.Clone(s.sessions)
	for _, session := range s.sessions {
		for _, row := range session.rows {
			taken[row] = true
		}
	}
	for row := range taken {
		if !taken[row] {
			all = append(all, rowSession{fmt.Sprintf("row %d", row+1), []int{row}, []time.Duration{noPause}})
		}
	}
	slices.SortFunc(all, func(a, b rowSession) int { return a.rows[0] - b.rows[0] })
	return all
}

// rules note the sessions and pauses of a file whose rows are sent apart after all.
func (s *sessionRows) rules() []*unread.Rule {
	var rules []*unread.Rule
	for _, usual := range []*unread.Rule{unread.Sessions, unread.Pauses} {
		rule := *usual
		rule.EvenIfAsked = true
		rule.Count = func(name string, v tabular.Value) int {
			for other := range s.column {
				if strings.TrimSpace(s.r.Name(other)) == name {
					return 0
				}
			}
			if usual.Count == nil {
				return 1
			}
			return usual.Count(name, v)
		}
		rule.When = func(t unread.Tally) bool { return !s.several && (usual.When == nil || usual.When(t)) }
		rules = append(rules, &rule)
	}
	if s.Column == "" {
		rules[0].Say += "; to play them as sessions, name the column with columns.session"
	}
	otherPauses := *unread.Pauses
	otherPauses.When = func(unread.Tally) bool { return s.several }
	otherPauses.Say += "; give them under delay, in ms"
	return append(rules, &otherPauses)
}

// chain is a session whose calls follow one another.
func (r rowSession) chain() Session {
	s := Session{Name: r.name, Calls: make([]Call, len(r.rows))}
	for i, pause := range r.pauses {
		if s.Calls[i] = (Call{Pause: max(0, pause), From: noCall}); i > 0 {
			s.Calls[i].After = []int32{int32(i - 1)}
		}
	}
	return s
}

// most reports whether over three in four of the later turns stand in some relation to the turn before.
func most(sessions []rowSession, follows func(earlier, later int) bool) bool {
	var pairs, so int
	for _, s := range sessions {
		for i := 1; i < len(s.rows); i++ {
			if pairs++; follows(s.rows[i-1], s.rows[i]) {
				so++
			}
		}
	}
	return 4*so > 3*pairs
}

// noTime is the At of a later turn that has none.
const noTime = -1

// groupLengths turns a trace's rows, which are still in the file's order, into its sessions.
func (s *sessionRows) groupLengths(w *Workload) error {
	rows, blocks, sessions := w.Rows, w.Blocks, s.all()
	for _, gathered := range sessions {
		gathered.sortByTime(rows)
	}
	whole := s.History == "whole" || s.History == "" && (blocks != nil || most(sessions, func(a, b int) bool { return rows[b].Input > rows[a].Input }))
	if blocks != nil && w.BlockTokens == 0 {
		return errors.New("names prefix blocks, but their number does not show their size; set blockTokens")
	}
	w.Rows, w.Blocks = nil, nil
	prompts, fromTimes := make([][]callBlocks, len(sessions)), 0
	for i, gathered := range sessions {
		session, history := gathered.chain(), int64(0)
		prompts[i] = make([]callBlocks, len(gathered.rows))
		for j, row := range gathered.rows {
			c, r := &session.Calls[j], rows[row]
			if history+int64(r.Input) > math.MaxInt32 {
				return fmt.Errorf(`has more history in %s than any context holds; if its rows are whole prompts, set history: "whole"`, session.Name)
			}
			if c.Input, c.Output = int32(history)+r.Input, r.Output; !whole {
				history = int64(c.Input) + int64(c.Output)
			}
			if blocks != nil && (whole || j == 0) {
				prompts[i][j].blocks = blocks[row]
			}
			if j == 0 {
				continue
			}
			session.extend(int32(j), int32(j-1))
			if before := rows[gathered.rows[j-1]].At; gathered.pauses[j] == noPause && before != noTime && r.At > before {
				c.Pause, fromTimes = r.At-before, fromTimes+1
			}
		}
		session.link(prompts[i], w.BlockTokens)
		w.AddSession(session, rows[gathered.rows[0]].At)
	}
	w.linkAcross(prompts)
	switch {
	case s.History != "" || blocks != nil:
	case whole:
		w.Notes = append(w.Notes, `the input lengths grow within each session, so each was taken for a whole prompt that extends the one before; say so with history: "whole", or "added" if it is what a turn adds`)
	default:
		w.Notes = append(w.Notes, `each input length was taken for what a turn adds to its session's history; say so with history: "added", or "whole" if it is the whole prompt`)
	}
	if fromTimes > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("for want of a delay, the time from one request to the next stands for %s, though it includes the reply", words.Plural(fromTimes, "pause")))
	}
	return nil
}

// sortByTime is for a log that is not in order. Rows of which some have no time stay as they are.
func (r rowSession) sortByTime(rows []Row) {
	if slices.ContainsFunc(r.rows, func(row int) bool { return rows[row].At == noTime }) {
		return
	}
	pauses := map[int]time.Duration{}
	for i, row := range r.rows {
		pauses[row] = r.pauses[i]
	}
	slices.SortStableFunc(r.rows, func(a, b int) int { return int(rows[a].At - rows[b].At) })
	for i, row := range r.rows {
		r.pauses[i] = pauses[row]
	}
}

// groupScripts turns rows of real text into their sessions, unless a row is a whole conversation itself.
func (s *sessionRows) groupScripts(w *Workload) {
	if s.several = s.several && !slices.ContainsFunc(w.Scripts, func(script Script) bool { return len(script) > 1 }); !s.several {
		return
	}
	scripts, sessions := w.Scripts, s.all()
	w.WholeTurns = s.History == "whole" || s.History == "" && most(sessions, func(a, b int) bool { return repeats(scripts[a][0], scripts[b][0]) })
	w.Rows, w.Scripts = nil, nil
	for _, gathered := range sessions {
		var script Script
		for _, row := range gathered.rows {
			script = append(script, scripts[row][0])
		}
		if !w.WholeTurns {
			dropLaterSystem(script)
		}
		w.Scripts = append(w.Scripts, script)
		w.AddSession(gathered.chain(), 0)
	}
	if w.linkTexts(); s.History == "" && !w.WholeTurns {
		w.Notes = append(w.Notes, `each row was taken for what a turn adds to its session's history; say so with history: "added", or "whole" if it is the whole prompt`)
	}
	for i, session := range w.Sessions {
		w.Rows[i] = session.row(0)
	}
}

// repeats reports whether a later request brings its own history: a reply, or all the text of the earlier one and more.
func repeats(earlier, later Turn) bool {
	before, after := strings.TrimSpace(Script{earlier}.text()), strings.TrimSpace(Script{later}.text())
	for _, m := range later.Messages {
		if m.Role == "assistant" {
			return true
		}
	}
	return strings.HasPrefix(after, before) && strings.Contains(after[len(before):], " ")
}

// dropLaterSystem sends a system prompt that every row repeats only once, at the start.
func dropLaterSystem(script Script) {
	first := script[0].Messages[0]
	for i := 1; i < len(script) && first.Role == "system"; i++ {
		if m := script[i].Messages; len(m) > 1 && m[0].Role == "system" && m[0].Text() == first.Text() {
			script[i].Messages = m[1:]
		}
	}
}
