package wire

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

func TestOutcomes(t *testing.T) {
	hi, stop := say("hi"), finish("stop")
	pings := slices.Repeat(script{time.Second, ": still here\n\n"}, 100)
	var bytewise script
	for _, b := range []byte(say("ü\u2029語\u0085") + stop) {
		bytewise = append(bytewise, string([]byte{b}))
	}
	fragments := strings.Repeat("data: "+strings.Repeat(" ", 1<<20)+"\n", 17)
	for outcome, cases := range map[request.Outcome]map[string]script{
		request.OK: {
			"plain":                 streamOf(hi, stop, used(1), done),
			"no sentinel":           streamOf(hi, stop),
			"CRLF":                  streamOf(strings.ReplaceAll(hi+stop+done, "\n", "\r\n")),
			"CR":                    streamOf(strings.ReplaceAll(hi+stop+done, "\n", "\r")),
			"no space":              streamOf(strings.ReplaceAll(hi+stop+done, "data: ", "data:")),
			"byte order mark":       streamOf("\uFEFF"+hi, stop),
			"other fields":          streamOf("retry: 5\nid: a\nevent: message\n"+hi, stop),
			"data on two lines":     streamOf("data: {\"choices\":\ndata: [{\"text\":\"a\"}]}\n\n", stop),
			"ping event":            streamOf("event: ping\ndata: 12:00\n\n", "data:\n\n", hi, stop),
			"one byte at a time":    streamOf(bytewise...),
			"line of 2 MiB":         streamOf(say(strings.Repeat("y", 2<<20)), stop),
			"empty finish reason":   streamOf(data(`{"choices":[{"text":"a","finish_reason":""}]}`), hi, finish("eos_token")),
			"another vendor's stop": streamOf(hi, finish("END_TURN")),
			"cap spent on blanks":   streamOf(say(""), say(""), finish("length")),
			"cap spent unseen":      streamOf(finish("length"), used(8)),
			"null error":            streamOf(data(`{"error":null,"usage":null,"choices":[{"text":"a"}]}`), stop),
			"text about errors":     streamOf(say(`\"error\": overloaded [DONE]`), stop),
			"tool call only":        streamOf(delta(`"tool_calls":[{"function":{"name":"f"}}]`), finish("tool_calls")),
			"break after finish":    {streamHead, hi, stop, "data: {", hangUp{}},
			"hang after finish":     {streamHead, hi, stop},
			"junk after sentinel":   streamOf(hi, stop, done, data("junk")),
			"fixed length":          response(200, hi+stop),
			"ended by closing":      {raw("HTTP/1.0 200 OK\r\n\r\n" + hi + stop), hangUp{}},
			"interim response":      append(script{raw("HTTP/1.1 103 Early Hints\r\n\r\n")}, streamOf(hi, stop)...),
		},
		request.Timeout: {
			"silence":        {},
			"headers only":   {streamHead},
			"only pings":     append(script{streamHead, hi}, pings...),
			"finish is late": streamOf(hi, patience+ms, stop),
		},
		request.Rejected: {
			"429":               response(429, "too many tokens for your context window quota"),
			"503":               response(503, ""),
			"body never ends":   {raw("HTTP/1.1 429 X\r\nContent-Length: 9\r\n\r\n")},
			"overload in a 200": streamOf(data(`{"error":{"message":"Model is overloaded","http_status_code":422}}`), done),
		},
		request.ContextOverflow: {
			"status":      response(400, `{"error":{"type":"exceed_context_size_error"}}`),
			"error field": streamOf("error: {\"message\":\"the request exceeds the available context size\"}\n\n", done),
		},
		request.BadRequest: {
			"401": response(401, `{"error":"who are you"}`),
			"404": response(404, "<h1>no</h1>"),
		},
		request.ServerError: {
			"502":                response(502, "<html>upstream</html>"),
			"object":             streamOf(hi, data(`{"error":{"message":"worker lost"}}`), done),
			"string":             streamOf(hi, data(`{"error":"worker lost"}`), done),
			"top level":          streamOf(hi, data(`{"object":"error","message":"worker lost"}`), done),
			"in a choice":        streamOf(hi, data(`{"choices":[{"error":{"message":"lost"},"finish_reason":"stop"}]}`)),
			"error event":        streamOf(hi, "event: error\ndata: worker lost\n\n"),
			"error after finish": streamOf(hi, stop, data(`{"error":"worker lost"}`), done),
			"abort":              streamOf(hi, finish("abort"), used(1), done),
			"a fault as reason":  streamOf(hi, finish("network_error"), used(1)),
			"interrupted":        streamOf(hi, finish("server_interrupted")),
			"abort with no text": streamOf(finish("abort"), done),
			"error as reason":    streamOf(hi, stop, finish("error")),
		},
		request.Truncated: {
			"a filter":               streamOf(hi, finish("content_filter"), used(1)),
			"a filter, after a stop": streamOf(hi, stop, finish("SAFETY")),
			"a loop":                 streamOf(hi, finish("repetition")),
			"an unknown reason":      streamOf(hi, finish("tired")),
			"clean end":              streamOf(hi),
			"break":                  {streamHead, hi, "data: {\"cho", hangUp{}},
			"role only":              streamOf(delta(`"role":"assistant"`)),
			"sentinel then hang":     {streamHead, hi, used(1), done},
			"unterminated finish":    streamOf(hi, strings.TrimSuffix(stop, "\n")),
		},
		request.Malformed: {
			"bad JSON":          streamOf(hi, data(`{"choices":[}`), stop),
			"bad JSON, skipped": streamOf(hi, data(`{"id":01}`), stop),
			"two values":        streamOf(hi, data(`{}{}`), stop),
			"not an object":     streamOf(hi, data(`7`), stop),
			"content is number": streamOf(delta(`"content":7`), stop),
			"empty":             streamOf(),
			"comments only":     streamOf(": hello\n\n"),
			"not a stream":      response(200, `{"choices":[{"text":"a","finish_reason":"stop"}]}`),
			"no text":           streamOf(say(""), stop, used(0), done),
			"line over 16 MiB":  streamOf(hi, ":"+strings.Repeat("y", maxLine)),
			"event over 16 MiB": streamOf(hi, fragments),
			"204":               response(204, ""),
			"redirect":          response(307, ""),
			"not HTTP":          {raw("SSH-2.0-server\r\n")},
			"endless headers":   {raw("HTTP/1.1 200 OK\r\n" + strings.Repeat("X-Filler: 0123456789\r\n", 1<<16))},
			"bad chunk size":    {streamHead, hi, raw("zz\r\n")},
		},
		request.Connection: {
			"closed at once":    {hangUp{}},
			"closed in headers": {raw("HTTP/1.1 200 OK\r\nConte"), hangUp{}},
		},
	} {
		for name, s := range cases {
			t.Run(string(outcome)+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := play(t, Config{}, s)
					if r.Outcome != outcome || (r.Error == "") != (outcome == request.OK) || r.Stale {
						t.Errorf("outcome %s, error %q, stale %v", r.Outcome, r.Error, r.Stale)
					}
					if r.End.Before(r.Sent) || r.End.Before(r.LastToken) || r.End.Sub(r.Sent) > patience {
						t.Errorf("sent %v, last token %v, end %v", r.Sent, r.LastToken, r.End)
					}
				})
			})
		}
	}
}

func TestShort(t *testing.T) {
	hi := say("hi")
	for name, c := range map[string]struct {
		forced bool
		script script
		want   request.Outcome
	}{
		"usage under the cap of 8":  {true, streamOf(hi, finish("length"), used(7)), request.Short},
		"usage at the cap":          {true, streamOf(hi, finish("length"), used(8)), request.OK},
		"no text, before the cap":   {false, streamOf(say(""), finish("stop"), used(4)), request.Short},
		"a filter is not hidden":    {true, streamOf(hi, finish("content_filter"), used(1)), request.Truncated},
		"not forced":                {false, streamOf(hi, finish("stop"), used(7)), request.OK},
		"few chunks, stopped":       {true, streamOf(hi, finish("stop")), request.Short},
		"few chunks, at the length": {true, streamOf(hi, finish("length")), request.OK},
		"enough chunks, stopped":    {true, streamOf(strings.Repeat(hi, 8), finish("stop")), request.OK},
	} {
		synctest.Test(t, func(t *testing.T) {
			if r := play(t, Config{Forced: c.forced}, c.script); r.Outcome != c.want {
				t.Errorf("%s: %s (%s), want %s", name, r.Outcome, r.Error, c.want)
			}
		})
	}
}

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
			r := client.Send(ctx, request.Request{}, time.Time{})
			if r.Outcome != c.want || r.Stale || time.Since(r.Sent) != time.Second {
				t.Errorf("%s: %s after %v, stale %v", name, r.Outcome, time.Since(r.Sent), r.Stale)
			}
		})
	}
}

func TestRequestThatIsAlreadyLateIsOurFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, Config{})
		if r := client.Send(t.Context(), request.Request{}, time.Now()); r.Outcome != request.ClientFault || server.dials != 0 {
			t.Errorf("%s after %d dials", r.Outcome, server.dials)
		}
	})
}
