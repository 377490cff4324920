package sim

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
)

const (
	chatRoute = "POST /v1/chat/completions"
	textRoute = "POST /v1/completions"
)

// A bench calls a server's handler on a fake clock.
type bench struct{ http.Handler }

func onBench(t *testing.T, flags string, test func(*testing.T, bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h, err := Handler(t.Context(), configure(round+"--startup=0 --accuracy=1 "+flags))
		if err != nil {
			t.Fatal(err)
		}
		test(t, bench{h})
	})
}

// A response keeps the time of each flush, from the start of the request.
type response struct {
	*httptest.ResponseRecorder
	start   time.Time
	flushes []time.Duration
	aborted bool
}

func (r *response) Flush() { r.flushes = append(r.flushes, time.Since(r.start)) }

func (r *response) get(path string) string { return gjson.Get(r.Body.String(), path).String() }

func (b bench) call(ctx context.Context, route, body string) (r *response) {
	method, path, _ := strings.Cut(route, " ")
	r = &response{ResponseRecorder: httptest.NewRecorder(), start: time.Now()}
	defer func() {
		if v := recover(); v != nil {
			if r.aborted = v == any(http.ErrAbortHandler); !r.aborted {
				panic(v)
			}
		}
	}()
	b.ServeHTTP(r, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
	return r
}

// events returns a stream's chunks as a JSON array.
func (r *response) events(t *testing.T) gjson.Result {
	t.Helper()
	body, done := strings.CutSuffix(r.Body.String(), "\n\ndata: [DONE]\n\n")
	array := "[" + strings.ReplaceAll(strings.TrimPrefix(body, "data: "), "\n\ndata: ", ",") + "]"
	if !done || !gjson.Valid(array) || r.Header().Get("Content-Type") != "text/event-stream" {
		t.Fatalf("not a whole stream: %s", r.Body)
	}
	return gjson.Parse(array)
}

func words(n int) string { return strings.Repeat("word ", n) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestChatStream(t *testing.T) {
	onBench(t, `--model=a"%s`, func(t *testing.T, b bench) {
		r := b.call(t.Context(), chatRoute, `{"stream":true,"stream_options":{"include_usage":true},
			"messages":[{"role":"user","content":[{"type":"text","text":"What is 12 plus 30?"}]}]}`)
		e := r.events(t)
		equal(t, "role", e.Get("0.choices.0.delta.role").Str, "assistant")
		equal(t, "model", e.Get("1.model").Str, `a"%s`)
		equal(t, "object", e.Get("1.object").Str, "chat.completion.chunk")
		equal(t, "text", e.Get("#.choices.0.delta.content").Raw, `["","The"," answer"," is"," 42"]`)
		equal(t, "finish", e.Get("#.choices.0.finish_reason").Raw, `[null,null,null,null,null,"stop"]`)
		equal(t, "last", e.Get("6.[choices,usage.prompt_tokens,usage.completion_tokens,usage.total_tokens]").Raw, "[[],8,4,12]")
		equal(t, "flushes", fmt.Sprint(r.flushes), "[0s 10.8ms 21.8ms 32.8ms]")
		equal(t, "end", time.Since(r.start).String(), "43.8ms")
	})
}

func TestParallelStreamSendsBlocks(t *testing.T) {
	onBench(t, "--decoding=parallel --block=4", func(t *testing.T, b bench) {
		e := b.call(t.Context(), textRoute, `{"prompt":"hi","max_tokens":10,"stream":true}`).events(t)
		var sizes []int
		var streamed string
		for _, text := range e.Get("#.choices.0.text").Array() {
			sizes = append(sizes, len(strings.Fields(text.Str)))
			streamed += text.Str
		}
		equal(t, "chunk sizes", fmt.Sprint(sizes), "[4 4 2 0]")
		equal(t, "usage, not asked for", e.Get("#.usage").Raw, "[]")
		equal(t, "text", streamed, b.call(t.Context(), textRoute, `{"prompt":"hi","max_tokens":10}`).get("choices.0.text"))
	})
}

func TestOutputLength(t *testing.T) {
	onBench(t, "--context=100", func(t *testing.T, b bench) {
		const sum = `"prompt":"What is 1 plus 1?"`
		for fields, want := range map[string]string{
			sum:                        "4 stop",
			sum + `,"max_tokens":2`:    "2 length",
			sum + `,"max_tokens":9`:    "4 stop",
			sum + `,"ignore_eos":true`: "95 length",
			sum + `,"max_tokens":9,"ignore_eos":true`: "9 length",
			`"prompt":"hi"`:                 "64 stop",
			`"prompt":"hi","max_tokens":99`: "99 length",
			`"prompt":"hi","max_tokens":9,"max_completion_tokens":5`: "5 length",
			`"prompt":"` + words(90) + `"`:                           "10 length",
		} {
			r := b.call(t.Context(), textRoute, "{"+fields+"}")
			n := fmt.Sprint(len(strings.Fields(r.get("choices.0.text"))))
			equal(t, fields, n+" "+r.get("choices.0.finish_reason"), want)
			equal(t, fields, r.get("usage.completion_tokens"), n)
		}
	})
}

func TestRefusals(t *testing.T) {
	onBench(t, "--kv-tokens=40", func(t *testing.T, b bench) { // two whole pages
		for _, c := range []struct{ route, body, code string }{
			{textRoute, `{"prompt":"hi","max_tokens":32}`, "context_length_exceeded"},
			{textRoute, `{"prompt":"hi","max_tokens":9223372036854775807}`, "context_length_exceeded"},
			{textRoute, `{"prompt":"` + words(32) + `"}`, "context_length_exceeded"},
			{textRoute, `{"prompt":"hi","max_tokens":0}`, "invalid_request"},
			{textRoute, `{"prompt":"hi","n":2}`, "invalid_request"},
			{textRoute, `{"prompt":" "}`, "invalid_request"},
			{textRoute, `{`, "invalid_request"},
			{chatRoute, `{"prompt":"hi"}`, "invalid_request"},
			{chatRoute, `{"messages":[{"content":7}]}`, "invalid_request"},
			{"POST /tokenize", `{"content":"hi"}`, "invalid_request"},
		} {
			r := b.call(t.Context(), c.route, c.body)
			equal(t, c.body, fmt.Sprint(r.Code, " ", r.get("error.code")), "400 "+c.code)
		}
	})
}

func TestCachedTokens(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		cached := func(salt, text string) string {
			body := fmt.Sprintf(`{"prompt":%q,"cache_salt":%q,"max_tokens":1}`, text, salt)
			return b.call(t.Context(), textRoute, body).get("usage.prompt_tokens_details.cached_tokens")
		}
		equal(t, "first", cached("a", words(50)), "0")
		equal(t, "repeated", cached("a", words(50)), "48")
		equal(t, "changed in the second page", cached("a", words(20)+"other "+words(29)), "16")
		equal(t, "other salt", cached("b", words(50)), "0")
		b.call(t.Context(), "POST /reset_prefix_cache", "")
		equal(t, "after a reset", cached("a", words(50)), "0")
	})
}
