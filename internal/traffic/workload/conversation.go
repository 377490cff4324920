package workload

import (
	"slices"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// converse returns the first of that many turns. Each later one repeats all that was said, with the
// server's own replies. finish may change a request without changing that history.
func (s rowSampler) converse(turns int, say func(turn int) Turn, finish func(r *request.Request, turn int)) load.Request {
	var from func(turn int, history []request.Message) load.Request
	from = func(turn int, history []request.Message) load.Request {
		added := say(turn)
		history = slices.Concat(history, added.Messages)
		r := load.Request{Request: request.Request{Messages: history, Settings: added.Settings, MaxTokens: int(added.Cap)}}
		finish(&r.Request, turn)
		if s.converses {
			r.Turn = turn + 1
		}
		if turn+1 < turns {
			r.Next = func(reply string) load.Request {
				return from(turn+1, append(history, request.TextMessage("assistant", reply)))
			}
		}
		return r
	}
	return from(0, nil)
}
