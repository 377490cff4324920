package wire

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

func streamFor(t testing.TB, name string, r *request.Result) *stream {
	t.Helper()
	api, err := protocol.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	p, err := api.New(protocol.Options{Model: "m", Adapters: []string{"lora"}})
	if err != nil {
		t.Fatal(err)
	}
	return &stream{result: r, decoder: p.NewDecoder(), whole: !p.Streams(), limit: 8}
}

var epoch = time.Unix(1, 0)

// replay gives each piece 10 ms after the one before, whole or a byte at a time.
func replay(t testing.TB, api string, bytewise bool, pieces []string) (r request.Result) {
	s, at := streamFor(t, api, &r), epoch
	s.keepText = true
	for _, piece := range pieces {
		size := max(1, len(piece))
		if bytewise {
			size = 1
		}
		at = at.Add(10 * ms)
		for part := range slices.Chunk([]byte(piece), size) {
			s.feed(part, at)
		}
	}
	s.conclude(nil, at)
	return r
}

// typed is an event whose type is both its name and in its data.
func typed(kind string, members ...string) string {
	return "event: " + kind + "\n" + data("{"+strings.Join(append([]string{`"type":"` + kind + `"`}, members...), ",")+"}")
}

// reading is a Result with the numbers of the pieces that had its first and last token, from 1. A count that is not known is -1.
type reading struct {
	Outcome              request.Outcome
	Finish, Text, Answer string
	First, Last          int
	In, Cached, Out      int
	Model                string
}

type readingCase struct {
	pieces []string
	want   reading
}

func checkReadings(t *testing.T, api string, cases map[string]readingCase) {
	piece := func(at time.Time) int { return int(max(0, at.Sub(epoch)) / (10 * ms)) }
	count := func(c request.Count) int {
		if !c.Known {
			return -1
		}
		return c.N
	}
	for name, c := range cases {
		r := replay(t, api, false, c.pieces)
		got := reading{
			r.Outcome, r.FinishReason, r.Text, r.Answer, piece(r.FirstToken), piece(r.LastToken),
			count(r.InputTokens), count(r.CachedTokens), count(r.OutputTokens), r.Model,
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", name, r.Error, diff)
		}
		if diff := cmp.Diff(r, replay(t, api, true, c.pieces)); diff != "" {
			t.Errorf("%s (-whole +bytewise):\n%s", name, diff)
		}
	}
}

// checkEndings holds the outcome of a stream that began well against each way of going on.
func checkEndings(t *testing.T, api, opening string, endings map[string]request.Outcome) {
	for ending, want := range endings {
		if r := replay(t, api, false, []string{opening, ending}); r.Outcome != want {
			t.Errorf("%q is %s (%s), want %s", ending, r.Outcome, r.Error, want)
		}
	}
}

func TestResponses(t *testing.T) {
	const (
		counts  = `"usage":{"input_tokens":10,"input_tokens_details":{"cached_tokens":4},"output_tokens":2,"total_tokens":12}`
		part    = `{"text":"ab","type":"output_text"}`
		message = `{"type":"message","content":[` + part + `]}`
		call    = `{"type":"function_call","arguments":"{}","name":"f"}`
	)
	says := func(kind, text string) string { return typed("response."+kind+".delta", `"delta":"`+text+`"`) }
	ends := func(members string) string { return typed("response.completed", `"response":{`+members+`}`) }
	item := func(when, item string) string { return typed("response.output_item."+when, `"item":`+item) }
	created := typed("response.created", `"response":{"model":"m","status":"in_progress","error":null,"usage":null,"output":[]}`)
	a, b := says("output_text", "a"), says("output_text", "b")
	textDone, partDone := typed("response.output_text.done", `"text":"ab"`), typed("response.content_part.done", `"part":`+part)
	end := ends(`"status":"completed","output":[` + message + `],` + counts)
	endWithCall := ends(`"output":[` + call + `],` + counts)
	ok := func(text, answer string, first, last int) reading {
		return reading{request.OK, "completed", text, answer, first, last, 10, 4, 2, ""}
	}
	checkReadings(t, "responses", map[string]readingCase{
		"text told five times":    {[]string{created, a, b, textDone, partDone, item("done", message), end, done}, ok("ab", "ab", 2, 3)},
		"text only when done":     {[]string{created, textDone, partDone, item("done", message), end}, ok("ab", "ab", 2, 2)},
		"text only in its item":   {[]string{created, item("done", message), end}, ok("ab", "ab", 2, 2)},
		"text only at the end":    {[]string{created, end}, ok("ab", "ab", 2, 2)},
		"a call found at the end": {[]string{a, b, endWithCall}, ok("ab", "ab", 1, 2)},
		"a streamed call": {[]string{
			created, item("added", `{"type":"function_call","name":"f","arguments":""}`), says("function_call_arguments", "{}"),
			typed("response.function_call_arguments.done", `"arguments":"{}"`), item("done", call), endWithCall,
		}, ok("f{}", "", 2, 3)},
		"whole calls": {[]string{item("added", call), item("done", call), endWithCall}, ok("f{}", "", 1, 2)},
		"a refusal":   {[]string{says("refusal", "n"), says("refusal", "o"), typed("response.refusal.done", `"refusal":"no"`), end}, ok("no", "", 1, 2)},
		"reasoning and its summary": {[]string{
			says("reasoning_text", "r"), says("reasoning_summary_text", "s"), a,
			item("done", `{"type":"reasoning","content":[{"type":"reasoning_text","text":"r"}]}`), end,
		}, ok("ra", "a", 1, 3)},
		"a summary, then all the answer": {[]string{says("reasoning_summary_text", "s"), end}, ok("sab", "ab", 1, 2)},
		"types only in the data": {[]string{
			data(`{"delta":"a","type":"response.output_text.delta"}`), data(`{"delta":"b","type":"response.output_text.delta"}`),
			strings.TrimPrefix(end, "event: response.completed\n"),
		}, ok("ab", "ab", 1, 2)},
		"types only in the names": {[]string{
			"event: response.output_text.delta\n" + data(`{"delta":"a"}`), "event: response.audio.delta\n" + data(`{"delta":"x"}`),
			"event:response.output_text.delta\n" + data(`{"delta":"b"}`), end,
		}, ok("ab", "ab", 1, 3)},
		"pings and unknown events": {[]string{
			"event: ping\ndata: tick\n\n", typed("keepalive"), a, typed("response.novelty.delta", `"delta":{"a":1}`), b, end,
		}, ok("ab", "ab", 3, 5)},
		"vLLM at the cap": {
			[]string{a, b, ends(`"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"model":"lora",` + counts)},
			reading{request.OK, "max_output_tokens", "ab", "ab", 1, 2, 10, 4, 2, ""},
		},
		"usage only at the start": {
			[]string{typed("response.created", `"response":{"model":"x","usage":{"input_tokens":10,"output_tokens":1}}`), a, b, ends("")},
			reading{request.OK, "completed", "ab", "ab", 2, 3, 10, -1, 2, "x"},
		},
	})
	incomplete := func(reason string) string {
		return typed("response.incomplete", `"response":{"status":"incomplete","incomplete_details":`+reason+`}`)
	}
	failed := func(code string) string {
		return typed("response.failed", `"response":{"status":"failed","error":{"code":"`+code+`","message":"no"}}`)
	}
	checkEndings(t, "responses", created+a, map[string]request.Outcome{
		incomplete(`{"reason":"max_output_tokens"}`): request.OK,
		incomplete(`{"reason":"content_filter"}`):    request.Truncated,
		incomplete(`null`):                           request.Truncated,
		textDone + done:                              request.Truncated,
		failed("server_error"):                       request.ServerError,
		failed("rate_limit_exceeded"):                request.Rejected,
		failed("context_length_exceeded"):            request.ContextOverflow,
		typed("response.failed"):                     request.ServerError,
		ends(`"status":"cancelled"`):                 request.ServerError,
		data(`{"type":"error","message":"lost"}`):    request.ServerError,
		data(`{"error":{"code":429}}`):               request.Rejected,
		typed("error", `"code":"server_error"`):      request.ServerError,
		say("b") + end:                               request.Malformed,

		"event: response.output_text.delta\ndata: {\n\n" + end:    request.Malformed,
		typed("response.output_text.delta", `"delta":7`) + end:    request.Malformed,
		typed("response.output_text.delta", `"text":"b"`) + end:   request.Malformed,
		typed("response.completed", `"response":"not an object"`): request.Malformed,
	})
}

func TestHiddenReasoningOverResponsesIsNotTimed(t *testing.T) {
	a := typed("response.output_text.delta", `"delta":"a"`)
	r := replay(t, "responses", false, []string{
		typed("response.reasoning_summary_text.delta", `"delta":"in short"`), a, a,
		typed("response.completed", `"response":{"usage":{"input_tokens":5,"output_tokens":102,"output_tokens_details":{"reasoning_tokens":100}}}`),
	})
	if r.Outcome != request.OK || r.UnstreamedTokens != 100 || !r.TimedFromAnswer || r.FirstAnswer.Sub(r.FirstToken) != 10*ms {
		t.Errorf("%+v", r)
	}
}

func TestThinkingThatIsNeitherShownNorCountedIsNotTimed(t *testing.T) {
	text := typed("content_block_delta", `"delta":{"type":"text_delta","text":"twenty bytes of text"}`)
	for _, c := range []struct {
		block, counted string
		unstreamed     int
	}{
		{`{"type":"thinking","thinking":""}`, "", 30 - 2},
		{`{"type":"redacted_thinking","data":"x"}`, "", 30 - 2},
		{`{"type":"thinking","thinking":""}`, `,"output_tokens_details":{"thinking_tokens":20}`, 20},
		{`{"type":"text","text":""}`, "", 0},
	} {
		r := replay(t, "messages", false, []string{
			typed("content_block_start", `"content_block":`+c.block), text, text,
			typed("message_delta", `"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":5,"output_tokens":30`+c.counted+`}`),
		})
		if r.Outcome != request.OK || r.UnstreamedTokens != c.unstreamed {
			t.Errorf("%s%s: %s with %d tokens out of the span, want %d", c.block, c.counted, r.Outcome, r.UnstreamedTokens, c.unstreamed)
		}
	}
}

func TestMessages(t *testing.T) {
	starts := func(counts string) string {
		return typed("message_start", `"message":{"model":"m","content":[],"stop_reason":null,"usage":{"output_tokens":1,`+counts+`}}`)
	}
	block := func(block string) string { return typed("content_block_start", `"index":0,"content_block":`+block) }
	says := func(members string) string { return typed("content_block_delta", `"index":0,"delta":{`+members+`}`) }
	ends := func(reason, counts string) string {
		return typed("message_delta", `"delta":{"stop_reason":"`+reason+`"},"usage":{`+counts+`}`) + typed("message_stop")
	}
	start := starts(`"input_tokens":3,"cache_read_input_tokens":4,"cache_creation_input_tokens":5`)
	a, b, end := says(`"type":"text_delta","text":"a"`), says(`"type":"text_delta","text":"b"`), ends("end_turn", `"output_tokens":2`)
	ok := func(text, answer string, first, last int) reading {
		return reading{request.OK, "end_turn", text, answer, first, last, 12, 4, 2, ""}
	}
	checkReadings(t, "messages", map[string]readingCase{
		"the usual": {[]string{start, block(`{"type":"text","text":""}`), typed("ping"), a, b, typed("content_block_stop"), end, done}, ok("ab", "ab", 4, 5)},
		"thinking": {[]string{
			start, block(`{"type":"redacted_thinking","data":"x"}`), says(`"type":"thinking_delta","thinking":"r"`),
			says(`"type":"signature_delta","signature":"x"`), a, end,
		}, ok("ra", "a", 3, 5)},
		"a call": {[]string{
			start, block(`{"type":"tool_use","id":"t","name":"f","input":{}}`), says(`"type":"input_json_delta","partial_json":""`),
			says(`"type":"input_json_delta","partial_json":"{}"`), end,
		}, ok("f{}", "", 2, 4)},
		"whole blocks": {[]string{start, block(`{"type":"text","text":"a"}`), block(`{"type":"tool_use","name":"f","input":{"x":1}}`), end}, ok(`af{"x":1}`, "a", 2, 3)},
		"padding, and no names": {[]string{
			start, data(`{"type":"content_block_delta","delta":{"text":"a"}  }`), data(`{"type":"content_block_delta","delta":{"text":"b"}}`), end,
		}, ok("ab", "ab", 2, 3)},
		"input repeated as zeros": {[]string{start, a, b, ends("end_turn", `"input_tokens":0,"cache_read_input_tokens":0,"output_tokens":2`)}, ok("ab", "ab", 2, 3)},
		"input repeated in part":  {[]string{start, a, b, ends("end_turn", `"input_tokens":3,"output_tokens":2`)}, ok("ab", "ab", 2, 3)},
		"the cache told at the end": {
			[]string{starts(`"input_tokens":12`), a, b, ends("end_turn", `"input_tokens":8,"cache_read_input_tokens":4,"output_tokens":2`)}, ok("ab", "ab", 2, 3),
		},
		"all of it cached": {
			[]string{starts(`"input_tokens":0,"cache_read_input_tokens":12`), a, b, end}, reading{request.OK, "end_turn", "ab", "ab", 2, 3, 12, 12, 2, ""},
		},
		"no count at the end": {[]string{start, a, b, ends("end_turn", "")}, ok("ab", "ab", 2, 3)},
		"vLLM drops the last token's text": {
			[]string{starts(`"input_tokens":12`), a, b, ends("max_tokens", `"output_tokens":3`)},
			reading{request.OK, "max_tokens", "ab", "ab", 2, 4, 12, -1, 3, ""},
		},
	})
	failure := func(kind string) string { return typed("error", `"error":{"type":"`+kind+`","message":"no"}`) }
	checkEndings(t, "messages", start+a, map[string]request.Outcome{
		ends("tool_use", ""):                      request.OK,
		ends("pause_turn", ""):                    request.OK,
		"event: ping\ndata: tick\n\n" + end:       request.OK,
		typed("novelty", `"delta":7`) + end:       request.OK,
		ends("refusal", ""):                       request.Truncated,
		ends("model_context_window_exceeded", ""): request.Truncated,
		typed("message_stop"):                     request.Truncated,
		failure("api_error") + done:               request.ServerError,
		failure("overloaded_error"):               request.Rejected,
		failure("rate_limit_error"):               request.Rejected,
		says(`"text":7`) + end:                    request.Malformed,
		typed("content_block_delta") + end:        request.Malformed,

		"event: content_block_delta\ndata: {\"ty\n\n" + end:          request.Malformed,
		data(`{"type":"error","error":{"type":"overloaded_error"}}`): request.Rejected,
	})
}

func TestEmbeddings(t *testing.T) {
	list := func(vectors ...string) string {
		return `{"object":"list","data":[{"embedding":` + strings.Join(vectors, `},{"index":1,"embedding":`) + `}]`
	}
	two := list("[0.6, -8e-1]", "[1,0]")
	checkReadings(t, "embeddings", map[string]readingCase{
		"two vectors":  {[]string{two, `,"model":"m","usage":{"prompt_tokens":7,"completion_tokens":0,"total_tokens":7}}`}, reading{Outcome: request.OK, In: 7, Cached: -1, Out: -1}},
		"only a total": {[]string{two + `,"model":"x","usage":{"total_tokens":7}}`}, reading{Outcome: request.OK, In: 7, Cached: -1, Out: -1, Model: "x"}},
		"base64":       {[]string{list(`"AAAA"`, `"AA\/A"`) + "}"}, reading{Outcome: request.OK, In: -1, Cached: -1, Out: -1}},
	})
	if r := replay(t, "embeddings", false, []string{two, "}"}); r.End.Sub(epoch) != 20*ms {
		t.Errorf("it ended after %v, and its last byte came after 20 ms", r.End.Sub(epoch))
	}
	checkEndings(t, "embeddings", "", map[string]request.Outcome{
		list("[ ]", "[ ]") + "}":     request.Malformed,
		list("[1]", "null") + "}":    request.Malformed,
		list("[1]", "[null]") + "}":  request.Malformed,
		list("[1]", "[NaN]") + "}":   request.Malformed,
		list("[1]", "[1,2]") + "}":   request.Malformed,
		list(`["a"]`, "[[1]]") + "}": request.Malformed,
		two:                          request.Malformed,
		`{"data":[]}`:                request.Malformed,
		"{}":                         request.Malformed,
		`{"error":"overloaded"}`:     request.Rejected,
	})
}

func TestEachInputMustHaveItsVector(t *testing.T) {
	api, _ := protocol.Lookup("embeddings")
	for inputs, want := range []request.Outcome{request.Malformed, request.Malformed, request.OK, request.Malformed} {
		synctest.Test(t, func(t *testing.T) {
			two := response(200, `{"data":[{"embedding":[1]},{"embedding":[1]}]}`)
			client, _ := scripted(t, Config{}, two, two)
			client.protocol, _ = api.New(protocol.Options{})
			asked := request.Request{Inputs: make([]string, inputs)}
			for _, r := range []request.Request{asked, client.Encode(asked)} {
				if got := client.Send(t.Context(), r, time.Now().Add(patience)); got.Outcome != want {
					t.Errorf("two vectors for %d inputs are %s (%s)", inputs, got.Outcome, got.Error)
				}
			}
		})
	}
}

func BenchmarkEmbeddingsReply(b *testing.B) {
	vector := `{"embedding":[` + strings.Repeat("-0.012345678901234567,", 100_000) + "1]}"
	reply := []byte(`{"data":[` + vector + "," + vector + "]}")
	b.SetBytes(int64(len(reply)))
	b.ReportAllocs()
	for b.Loop() {
		var r request.Result
		s := streamFor(b, "embeddings", &r)
		for piece := range slices.Chunk(reply, 4096) {
			s.feed(piece, epoch)
		}
		if s.conclude(nil, epoch); r.Outcome != request.OK {
			b.Fatal(r.Error)
		}
	}
}

// tokenEvents are the events of the nth token as servers write them. Each is held against the chat chunk before it.
var tokenEvents = []struct {
	name, api string
	event     func(n int, word string) string
}{
	{"chat", "chat", func(_ int, word string) string { return data(strings.Replace(typicalChunk, " token", word, 1)) }},
	{"responses", "responses", func(n int, word string) string {
		return "event: response.output_text.delta\n" + data(fmt.Sprintf(`{"content_index":1,"delta":"%s","item_id":"8f14e45f-ceea-467a-9a36-dedd4bea2543",`+
			`"logprobs":[],"output_index":0,"sequence_number":%d,"type":"response.output_text.delta"}`, word, n+4))
	}},
	{"messages", "messages", func(_ int, word string) string {
		return typed("content_block_delta", `"delta":{"type":"text_delta","text":"`+word+`"},"index":0`)
	}},
	{"hosted-chat", "chat", func(n int, word string) string {
		return data(strings.Replace(typicalChunk[:len(typicalChunk)-1], " token", word, 1) + `,"obfuscation":"` + "Zq3xK9mP2vL8nR4t"[n%16:] + `"}`)
	}},
	{"hosted-responses", "responses", func(n int, word string) string {
		return typed("response.output_text.delta", fmt.Sprintf(`"sequence_number":%d,"item_id":"msg_8f14e45fceea167a5a36dedd4bea25438f14e45fceea167a",`+
			`"output_index":0,"content_index":0,"delta":"%s","logprobs":[],"obfuscation":"%s"`, n+4, word, "Zq3xK9mP2vL8nR4t"[n%16:]))
	}},
	{"hosted-messages", "messages", func(n int, word string) string {
		return typed("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":"`+word+`"}`+strings.Repeat(" ", n%16))
	}},
}

// cycle gives one of its pieces to each read, in turn.
type cycle struct {
	pieces []string
	n      int
}

func (c *cycle) Read(b []byte) (int, error) {
	c.n++
	return copy(b, c.pieces[c.n%len(c.pieces)]), nil
}

// tokenPath returns a function that takes the next of a reply's events from HTTP chunk to Result.
func tokenPath(t testing.TB, api string, event func(n int, word string) string) (step func(), r *request.Result) {
	words, source := []string{" the", " measurement", ",", " of", `.\n\n`, " token", "s", " a", " server", " is", " what"}, &cycle{}
	for n := range 512 {
		text := event(n, words[n%len(words)])
		source.pieces = append(source.pieces, fmt.Sprintf("%x\r\n%s\r\n", len(text), text))
	}
	b, s := body{reader: bufio.NewReader(source), chunked: true}, streamFor(t, api, &request.Result{})
	return func() {
		piece, _ := b.next()
		s.feed(piece, time.Now())
		s.text, s.result.GapsUS = s.text[:0], s.result.GapsUS[:0]
	}, s.result
}

func TestNoProtocolAllocatesForAToken(t *testing.T) {
	for _, c := range tokenEvents {
		step, r := tokenPath(t, c.api, c.event)
		if allocations := testing.AllocsPerRun(1000, step); allocations != 0 || r.Chunks != 1001 {
			t.Errorf("%s: %v allocations for each of %d chunks", c.name, allocations, r.Chunks)
		}
	}
}

// BenchmarkProtocols gives the cost of a token's event in each protocol over that of a chat chunk. The target is at most 1.15.
// The protocols take short turns, and each one's median turn counts, so that a busy machine favours none.
func BenchmarkProtocols(b *testing.B) {
	const turn = 2048
	steps, turns := make([]func(), len(tokenEvents)), make([][]float64, len(tokenEvents))
	for i, c := range tokenEvents {
		steps[i], _ = tokenPath(b, c.api, c.event)
	}
	for b.Loop() {
		for i, step := range steps {
			began := time.Now()
			for range turn {
				step()
			}
			turns[i] = append(turns[i], float64(time.Since(began))/turn)
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(turns[i]))[len(turns[i])/2] }
	for i, c := range tokenEvents {
		if chat := i - i%3; i == chat {
			b.ReportMetric(median(i), c.name+"-ns")
		} else {
			b.ReportMetric(median(i)/median(chat), c.name+"/"+tokenEvents[chat].name)
		}
	}
}
