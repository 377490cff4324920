package wire

import (
	"testing"
	"time"

	"assay/internal/request"
)

func TestProgressShowsWhatTheResultWillHave(t *testing.T) {
	const (
		opening = `{"choices":[{"delta":{"role":"assistant"}}]}`
		blank   = `{"choices":[{"delta":{"content":""}}]}`
		text    = `{"choices":[{"delta":{"content":"a"}}]}`
		finish  = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	)
	for name, c := range map[string]struct {
		events  []string
		first   int64 // the event, from 1
		telling bool
	}{
		"opened":            {[]string{opening}, 0, true},
		"streaming":         {[]string{opening, text, blank, text}, 2, true},
		"may have no text":  {[]string{opening, blank}, 0, false},
		"open past its end": {[]string{text, finish}, 1, false},
	} {
		s := &stream{result: &request.Result{}, progress: &request.Progress{}, decoder: withChat(t, Config{}).Protocol.NewDecoder()}
		for i, event := range c.events {
			s.feed([]byte(data(event)), time.Unix(int64(i+1), 0))
		}
		if first, telling := s.progress.FirstToken(); max(0, first.Unix()) != c.first || telling != c.telling {
			t.Errorf("%s: first token at %v, telling %v", name, first, telling)
		}
	}
}
