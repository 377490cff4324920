package load

import (
	"slices"
	"sync"
	"time"

	"assay/internal/request"
)

// queries sends Load samples together, and the next query when all have ended. Queries do not
// overlap, so the window holds whole ones and no cool-down is needed. Each place in a query
// carries a conversation, a turn to a query.
func queries(t *trial) (start, end time.Duration) {
	q := &querier{trial: t, backoff: newFailureBackoff(t.Load), turns: make([][]Step, int(t.Load)), plays: make([]*play, int(t.Load)), issued: map[Phase]int{}}
	if t.converses() {
		q.balancer = newTurnBalancer(t.Plan)
	}
	for (q.due < t.Warmup || q.balancer != nil && q.balancer.waiting > 0) && t.sleepUntil(q.due, nil) {
		q.ask(Warmup, len(q.turns))
	}
	start = q.due
	for q.wanted(q.due-start) > 0 && t.sleepUntil(q.due, nil) {
		q.ask(Measured, q.wanted(q.due-start))
	}
	return t.drain(start)
}

type querier struct {
	*trial
	backoff  failureBackoff
	turns    [][]Step // the next of each place's conversation, or nil
	plays    []*play
	balancer *turnBalancer // nil without conversations
	issued   map[Phase]int
	asked    int
	due      time.Duration // of the next query
}

// wanted is the number of samples in the next measured query: 0 once the window is full.
func (q *querier) wanted(elapsed time.Duration) int {
	switch n := q.issued[Measured]; {
	case q.enough(n, elapsed) && (q.balancer == nil || q.turns[q.balancer.lastSettled] == nil):
		return 0
	case q.Requests > 0 && q.balancer == nil:
		return min(len(q.turns), q.Requests-n)
	}
	return len(q.turns)
}

func (q *querier) ask(phase Phase, samples int) {
	q.asked++
	rows := make([]Row, samples)
	var query sync.WaitGroup
	for i := range rows {
		tk := ticket{phase: phase, index: q.issued[phase] + i, scheduled: q.due, query: q.asked}
		query.Go(func() {
			rows[i] = q.sample(i, tk)
			q.record(rows[i])
		})
	}
	query.Wait()
	q.issued[phase] += samples
	// One sample that was served has paced the query.
	served := slices.IndexFunc(rows, func(r Row) bool { return r.Outcome == request.OK })
	q.due = q.now() + q.backoff.pause(rows[max(0, served)])
	if q.balancer == nil {
		return
	}
	for i := range q.turns {
		var whole bool
		if q.turns[i], whole = q.balancer.follow(i, q.turns[i]); whole && q.due >= q.Warmup {
			q.balancer.settle(i)
		}
	}
}

func (q *querier) sample(place int, tk ticket) (row Row) {
	if !q.converses() {
		return q.issueAlone(tk)
	}
	if q.turns[place] == nil {
		q.turns[place], q.plays[place] = newConversation, q.newPlay(true, nil)
		q.plays[place].open = 1
	}
	row, q.turns[place] = q.plays[place].send(tk, q.turns[place][0], nil)
	return row
}
