package wire

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

func TestTimes(t *testing.T) {
	const absent = -1
	hi, stop := say("hi"), finish("stop")
	for name, c := range map[string]struct {
		script script
		want   [5]time.Duration // first token, first answer, last token, end, return
		gaps   []int32
	}{
		"role, comment and empty text are not tokens": {
			streamOf(delta(`"role":"assistant","content":null`), 10*ms, ":\n\n", say(""), 20*ms, hi, 5*ms, stop),
			[5]time.Duration{30 * ms, 30 * ms, 30 * ms, 35 * ms, 35 * ms}, nil,
		},
		"reasoning is a token and not an answer": {
			streamOf(10*ms, delta(`"reasoning":"a"`), 20*ms, delta(`"reasoning_content":"b"`), 40*ms, hi+hi, stop),
			[5]time.Duration{10 * ms, 70 * ms, 70 * ms, 70 * ms, 70 * ms}, []int32{20_000, 40_000, 0},
		},
		"a tool call's id is not a token": {
			streamOf(delta(`"tool_calls":[{"id":"c1","function":{"arguments":""}}]`), 10*ms,
				delta(`"tool_calls":[{"function":{"arguments":"{}"}}]`), stop),
			[5]time.Duration{10 * ms, absent, 10 * ms, 10 * ms, 10 * ms}, nil,
		},
		"usage and a repeated finish follow the end": {
			streamOf(hi, 10*ms, stop, 300*ms, stop, used(1), done),
			[5]time.Duration{0, 0, 0, 10 * ms, 310 * ms}, nil,
		},
		"text after the finish moves the end": {
			streamOf(hi, stop, 10*ms, hi),
			[5]time.Duration{0, 0, 10 * ms, 10 * ms, 10 * ms}, []int32{10_000},
		},
		"an event counts when its last byte comes": {
			streamOf(hi[:9], 10*ms, hi[9:], stop),
			[5]time.Duration{10 * ms, 10 * ms, 10 * ms, 10 * ms, 10 * ms}, nil,
		},
		"an event does not wait for the rest of its HTTP chunk": {
			streamOf(raw(fmt.Sprintf("%x\r\n%s", len(hi+stop), hi)), 10*ms, raw(stop+"\r\n")),
			[5]time.Duration{0, 0, 0, 10 * ms, 10 * ms}, nil,
		},
		"a hang after the sentinel frees the stream": {
			script{streamHead, hi, stop, done},
			[5]time.Duration{0, 0, 0, 0, closingWait}, nil,
		},
		"a hang after the finish frees the stream": {
			script{streamHead, hi, stop},
			[5]time.Duration{0, 0, 0, 0, usageWait}, nil,
		},
		"a timeout ends at the deadline": {
			script{streamHead, hi},
			[5]time.Duration{0, 0, 0, patience, patience}, nil,
		},
		"an error ends at once": {
			script{streamHead, 10 * ms, data(`{"error":"no"}`)},
			[5]time.Duration{absent, absent, absent, 10 * ms, 10 * ms}, nil,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := play(t, Config{}, c.script)
			var got [5]time.Duration
			for i, at := range []time.Time{r.FirstToken, r.FirstAnswer, r.LastToken, r.End, time.Now()} {
				if got[i] = at.Sub(r.Sent); at.IsZero() {
					got[i] = absent
				}
			}
			if got != c.want || !slices.Equal(r.GapsUS, c.gaps) {
				t.Errorf("%s: times %v and gaps %v, want %v and %v", name, got, r.GapsUS, c.want, c.gaps)
			}
		})
	}
}

func TestCancel(t *testing.T) {
	hi, stop := say("hi"), finish("stop")
	for name, c := range map[string]struct {
		script script
		want   request.Outcome
	}{
		"before the headers":      {script{}, request.Cancelled},
		"in the stream":           {script{streamHead, hi}, request.Cancelled},
		"while usage may follow":  {script{streamHead, hi, stop}, request.Cancelled},
		"when all that is needed": {script{streamHead, hi, stop, used(1)}, request.OK},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := scripted(t, Config{}, c.script)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			r := client.Send(ctx, Request{}, time.Time{})
			if r.Outcome != c.want || r.Stale || time.Since(r.Sent) != time.Second {
				t.Errorf("%s: %s after %v, stale %v", name, r.Outcome, time.Since(r.Sent), r.Stale)
			}
		})
	}
}

func TestRequestThatIsAlreadyLateIsOurFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, Config{})
		if r := client.Send(t.Context(), Request{}, time.Now()); r.Outcome != request.ClientFault || server.dials != 0 {
			t.Errorf("%s after %d dials", r.Outcome, server.dials)
		}
	})
}
