package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/request"
)

var twoCalls = []request.Call{{Name: "look_up", Arguments: `{"city":"Oslo"}`}, {Name: "look_up", Arguments: `{"at":{"x":1}}`}}

func callChunk(members, name, arguments string) string {
	return data(fmt.Sprintf(`{"choices":[{"delta":{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}}]}`, members, name, arguments))
}

func functionItem(c request.Call) string {
	return fmt.Sprintf(`{"type":"function_call","name":%q,"arguments":%q}`, c.Name, c.Arguments)
}

func TestCallsSurviveAnyCuttingAndInterleaving(t *testing.T) {
	type dialect struct {
		begin, more func(i int, text string) string
	}
	dialects := map[string]dialect{
		"chat": {
			func(i int, name string) string {
				return callChunk(fmt.Sprintf(`"index":%d,"id":"c%[1]d",`, i), name, "")
			},
			func(i int, text string) string { return callChunk(fmt.Sprintf(`"index":%d,`, i), "", text) },
		},
		"messages": {
			func(i int, name string) string {
				return typed("content_block_start", fmt.Sprintf(`"index":%d,"content_block":{"type":"tool_use","name":%q,"input":{}}`, i, name))
			},
			func(i int, text string) string {
				return typed("content_block_delta", fmt.Sprintf(`"index":%d,"delta":{"type":"input_json_delta","partial_json":%q}`, i, text))
			},
		},
		"responses": {
			func(i int, name string) string {
				return typed("response.output_item.added", fmt.Sprintf(`"item":{"type":"function_call","id":"c%d","name":%q,"arguments":""}`, i, name))
			},
			func(i int, text string) string {
				return typed("response.function_call_arguments.delta", fmt.Sprintf(`"item_id":"c%d","delta":%q`, i, text))
			},
		},
	}
	rapid.Check(t, func(rt *rapid.T) {
		api := rapid.SampledFrom([]string{"chat", "messages", "responses"}).Draw(rt, "api")
		var want []request.Call
		var left, pieces []string
		for range rapid.IntRange(1, 4).Draw(rt, "calls") {
			text := `{"k":` + strconv.Quote(rapid.StringMatching(`[a-c{}" \\]{0,9}`).Draw(rt, "value")) + `}`
			want = append(want, request.Call{Name: rapid.SampledFrom([]string{"f", "g"}).Draw(rt, "name"), Arguments: text})
		}
		for len(left) < len(want) || strings.Join(left, "") != "" {
			if i := rapid.IntRange(0, min(len(left), len(want)-1)).Draw(rt, "call"); i == len(left) {
				left, pieces = append(left, want[i].Arguments), append(pieces, dialects[api].begin(i, want[i].Name))
			} else {
				n := min(len(left[i]), rapid.IntRange(1, 8).Draw(rt, "cut"))
				pieces, left[i] = append(pieces, dialects[api].more(i, left[i][:n])), left[i][n:]
			}
		}
		if got := replay(t, api, rapid.Bool().Draw(rt, "bytewise"), pieces).Calls; !slices.Equal(got, want) {
			rt.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestCallsInEachServersManner(t *testing.T) {
	a, b := twoCalls[0], twoCalls[1]
	for name, pieces := range map[string][]string{
		"chat, one index":         {callChunk(`"index":0,"id":"a",`, a.Name, a.Arguments), callChunk(`"index":0,"id":"b",`, b.Name, ""), callChunk(`"index":0,`, "", b.Arguments)},
		"chat, no index or id":    {callChunk("", a.Name, a.Arguments), callChunk("", b.Name, b.Arguments)},
		"chat, only ids":          {callChunk(`"id":"a",`, a.Name, ""), callChunk(`"id":"b",`, b.Name, b.Arguments), callChunk(`"id":"a",`, "", a.Arguments)},
		"chat, a name in pieces":  {callChunk(`"index":0,`, "look", ""), callChunk(`"index":1,`, b.Name, b.Arguments), callChunk(`"index":0,`, "_up", a.Arguments)},
		"chat, the name repeated": {callChunk(`"index":0,`, a.Name, a.Arguments), callChunk(`"index":1,`, b.Name, `{"at":`), callChunk(`"index":1,`, b.Name, `{"x":1}}`), callChunk(`"index":1,`, b.Name, "")},
		"chat, objects in a chunk": {data(`{"choices":[{"delta":{"content":"On it.","tool_calls":[{"index":0,"function":{"name":"look_up","arguments":` + a.Arguments +
			`}},{"index":1,"function":{"name":"look_up","arguments":` + b.Arguments + `}}]}}]}`)},
		"messages, whole, beside the server's own tool": {
			typed("content_block_start", `"index":0,"content_block":{"type":"tool_use","name":"look_up","input":`+a.Arguments+`}`),
			typed("content_block_start", `"index":1,"content_block":{"type":"server_tool_use","name":"web_search","input":{}}`),
			typed("content_block_delta", `"index":1,"delta":{"partial_json":"{}"}`),
			typed("content_block_start", `"index":2,"content_block":{"type":"tool_use","name":"look_up","input":`+b.Arguments+`}`),
		},
		"responses, only when done": {typed("response.output_item.done", `"item":`+functionItem(a)), typed("response.output_item.done", `"item":`+functionItem(b))},
		"responses, found in text at the end": {
			typed("response.output_text.delta", `"delta":"<tool_call>"`),
			typed("response.completed", `"response":{"output":[{"type":"reasoning"},`+functionItem(a)+`,`+functionItem(b)+`]}`),
		},
		"responses, told each time": {
			typed("response.output_item.added", `"item":`+functionItem(request.Call{Name: a.Name})),
			typed("response.function_call_arguments.delta", `"delta":`+strconv.Quote(a.Arguments)),
			typed("response.function_call_arguments.done", `"arguments":`+strconv.Quote(a.Arguments)),
			typed("response.output_item.done", `"item":`+functionItem(a)),
			typed("response.output_item.added", `"item":`+functionItem(request.Call{Name: b.Name})),
			typed("response.function_call_arguments.done", `"arguments":`+strconv.Quote(b.Arguments)),
			typed("response.completed", `"response":{"output":[]}`),
		},
	} {
		api, _, _ := strings.Cut(name, ",")
		if got := replay(t, api, false, pieces).Calls; !slices.Equal(got, twoCalls) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestCallsAreKeptOnlyWithText(t *testing.T) {
	var r request.Result
	s := streamFor(t, "chat", &r)
	chunk := []byte(callChunk(`"index":0,`, "", "x"))
	if n := testing.AllocsPerRun(100, func() { s.feed(chunk, epoch) }); n > 0 {
		t.Errorf("a chunk allocates %v times", n)
	}
	if s.conclude(nil, epoch); r.Calls != nil || r.Chunks == 0 {
		t.Errorf("got calls %q from %d chunks", r.Calls, r.Chunks)
	}
}

func FuzzCalls(f *testing.F) {
	f.Add(callChunk(`"index":0,"id":"a",`, "f", "{") + callChunk(`"index":0,`, "", "}"))
	f.Add(typed("response.output_item.done", `"item":`+functionItem(twoCalls[0])))
	f.Add(typed("content_block_start", `"index":0,"content_block":{"type":"tool_use","name":"f","input":{}}`))
	f.Fuzz(func(t *testing.T, body string) {
		for _, api := range []string{"chat", "responses", "messages"} {
			if whole, cut := replay(t, api, false, []string{body}).Calls, replay(t, api, true, []string{body}).Calls; !slices.Equal(whole, cut) {
				t.Errorf("%s: %q whole, and %q a byte at a time", api, whole, cut)
			}
		}
	})
}
