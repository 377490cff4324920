package workload

import (
	"slices"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// converse returns the first of that many turns. Each later one repeats all that was said, with the
// server's own replies, and so a failure ends it. finish may change a request without changing that history.
func (s rowSampler) converse(id, turns int, say func(turn int) Turn, finish func(r *request.Request, turn int)) load.Request {
	pause := s.Think
	if s.Unpaused {
		pause = 0
	}
	var from func(turn int, history []request.Message) load.Request
	from = func(turn int, history []request.Message) load.Request {
		added := say(turn)
		history = slices.Concat(history, added.Messages)
		r := load.Request{Request: request.Request{Messages: history, Settings: added.Settings, MaxTokens: int(added.Cap)}}
		finish(&r.Request, turn)
		if s.converses {
			r.Turn, r.Session = turn+1, sessionID(s.Salt, id)
		}
		if turn+1 < turns {
			r.Next = func(reply string, ok bool) []load.Step {
				if !ok {
					return nil
				}
				said := slices.Concat(history, []request.Message{request.TextMessage("assistant", reply)})
				return []load.Step{{Pause: pause, Build: func() load.Request { return from(turn+1, said) }}}
			}
		}
		return r
	}
	return from(0, nil)
}
