package protocol

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"assay/internal/request"
)

type object = map[string]any

func encode(t *testing.T, api string, o Options, r request.Request) string {
	t.Helper()
	p, err := apis[api].New(o)
	if err != nil {
		t.Fatal(err)
	}
	body, err := p.Encode(nil, &r)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func wantBody(t *testing.T, body, wanted string) {
	t.Helper()
	var got, want object
	if err := json.Unmarshal([]byte(wanted), &want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(body), &got); err != nil {
		t.Fatalf("%v: %s", err, body)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(gjson.Get(body, "@keys").Array()) != len(got) {
		t.Errorf("a key is repeated: %s", body)
	}
}

func message(role string, parts ...request.Part) request.Message {
	return request.Message{Role: role, Parts: parts}
}

func TestAPlainChatBodyByteForByte(t *testing.T) {
	got := encode(t, "chat", Options{Model: "m", SaltField: "cache_salt", Body: object{"cache_salt": "t", "top_p": 0.5}}, request.Request{Prompt: "a<b", Salt: "s", MaxTokens: 3})
	const want = `{"cache_salt":"st","model":"m","stream":true,"stream_options":{"include_usage":true},"top_p":0.5,` +
		`"messages":[{"role":"user","content":"a\u003cb"}],"max_tokens":3}`
	if got != want {
		t.Errorf("sent %s", got)
	}
}

// The bodies follow the request types of OpenAI's and Anthropic's own SDKs.
func TestAnAgentsTurnInEachAPI(t *testing.T) {
	const schema, png = `{"type":"object"}`, "data:image/png;base64,AAAA"
	r := request.Request{
		Adapter: "lora", MaxTokens: 9,
		Settings: &request.Settings{
			Tools:      []request.Tool{{Name: "f", Description: "d", Parameters: []byte(schema), Strict: new(true)}, {Name: "g"}},
			ToolChoice: "required", OnlyTool: "f", ParallelCalls: new(false), Format: &request.Format{Schema: []byte(schema)},
		},
		Messages: []request.Message{
			request.TextMessage("system", "s"),
			message("user", request.Part{Kind: request.Text, Text: "u"}, request.Part{Kind: request.Image, URL: png, Detail: "low"}, request.Part{Kind: request.Image, URL: "https://a.test/i"}),
			message("assistant", request.Part{Kind: request.Text, Text: "a"},
				request.Part{Kind: request.ToolCall, CallID: "1", Name: "f", Text: `{"x":1}`}, request.Part{Kind: request.ToolCall, CallID: "2", Name: "g"}),
			message("tool", request.Part{Kind: request.ToolResult, CallID: "1", Text: "r"}),
			message("tool", request.Part{Kind: request.ToolResult, CallID: "2", Text: "q"}),
		},
	}
	for api, c := range map[string]struct {
		body object
		want string
	}{
		"chat": {object{"response_format": object{"type": "text"}, "parallel_tool_calls": true}, `"max_tokens":9,"stream_options":{"include_usage":true},
			"tools":[{"type":"function","function":{"name":"f","description":"d","parameters":{"type":"object"},"strict":true}},{"type":"function","function":{"name":"g"}}],
			"tool_choice":{"type":"function","function":{"name":"f"}},"parallel_tool_calls":false,
			"response_format":{"type":"json_schema","json_schema":{"name":"reply","schema":{"type":"object"}}},
			"messages":[{"role":"system","content":"s"},
				{"role":"user","content":[{"type":"text","text":"u"},{"type":"image_url","image_url":{"url":"` + png + `","detail":"low"}},{"type":"image_url","image_url":{"url":"https://a.test/i"}}]},
				{"role":"assistant","content":"a","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{\"x\":1}"}},{"id":"2","type":"function","function":{"name":"g","arguments":"{}"}}]},
				{"role":"tool","tool_call_id":"1","content":"r"},{"role":"tool","tool_call_id":"2","content":"q"}]`},
		"responses": {object{"text": object{"verbosity": "low", "format": object{"type": "text"}}}, `"max_output_tokens":9,"store":false,
			"tools":[{"type":"function","name":"f","description":"d","parameters":{"type":"object"},"strict":true},{"type":"function","name":"g","parameters":{"type":"object","properties":{}},"strict":false}],
			"tool_choice":{"type":"function","name":"f"},"parallel_tool_calls":false,
			"text":{"verbosity":"low","format":{"type":"json_schema","name":"reply","schema":{"type":"object"}}},
			"input":[{"role":"system","content":"s"},
				{"role":"user","content":[{"type":"input_text","text":"u"},{"type":"input_image","image_url":"` + png + `","detail":"low"},{"type":"input_image","image_url":"https://a.test/i","detail":"auto"}]},
				{"type":"message","role":"assistant","content":"a"},
				{"type":"function_call","call_id":"1","name":"f","arguments":"{\"x\":1}"},{"type":"function_call","call_id":"2","name":"g","arguments":"{}"},
				{"type":"function_call_output","call_id":"1","output":"r"},{"type":"function_call_output","call_id":"2","output":"q"}]`},
		"messages": {object{"output_config": object{"effort": "low"}}, `"max_tokens":9,"system":"s",
			"tools":[{"name":"f","description":"d","input_schema":{"type":"object"},"strict":true},{"name":"g","input_schema":{"type":"object","properties":{}}}],
			"tool_choice":{"type":"tool","name":"f","disable_parallel_tool_use":true},
			"output_config":{"effort":"low","format":{"type":"json_schema","schema":{"type":"object"}}},
			"messages":[
				{"role":"user","content":[{"type":"text","text":"u"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}},{"type":"image","source":{"type":"url","url":"https://a.test/i"}}]},
				{"role":"assistant","content":[{"type":"text","text":"a"},{"type":"tool_use","id":"1","name":"f","input":{"x":1}},{"type":"tool_use","id":"2","name":"g","input":{}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"r"},{"type":"tool_result","tool_use_id":"2","content":"q"}]}]`},
	} {
		t.Run(api, func(t *testing.T) {
			c.body["tools"], c.body["tool_choice"] = []any{}, "none"
			wantBody(t, encode(t, api, Options{Model: "m", Body: c.body}, r), `{"model":"lora","stream":true,`+c.want+"}")
		})
	}
}

func TestOneSetting(t *testing.T) {
	anyTool := object{"tool_choice": object{"type": "any"}}
	for _, c := range []struct {
		api         string
		body        object
		settings    request.Settings
		field, want string
	}{
		{"chat", nil, request.Settings{ToolChoice: "required"}, "tool_choice", `"required"`},
		{"chat", nil, request.Settings{Format: &request.Format{}}, "response_format", `{"type":"json_object"}`},
		{"chat", object{"tool_choice": "none"}, request.Settings{ParallelCalls: new(true)}, "tool_choice", `"none"`},
		{"responses", nil, request.Settings{Format: &request.Format{}}, "text", `{"format":{"type":"json_object"}}`},
		{"messages", nil, request.Settings{ToolChoice: "required"}, "tool_choice", `{"type":"any"}`},
		{"messages", anyTool, request.Settings{ToolChoice: "auto"}, "tool_choice", `{"type":"auto"}`},
		{"messages", nil, request.Settings{ToolChoice: "none", ParallelCalls: new(false)}, "tool_choice", `{"type":"none"}`},
		{"messages", nil, request.Settings{ParallelCalls: new(false)}, "tool_choice", `{"type":"auto","disable_parallel_tool_use":true}`},
		{"messages", anyTool, request.Settings{ParallelCalls: new(false)}, "tool_choice", `{"type":"any","disable_parallel_tool_use":true}`},
		{"messages", nil, request.Settings{Tools: []request.Tool{{Name: "f", Parameters: []byte("{}")}}}, "tools.0.input_schema.type", `"object"`},
		{"messages", nil, request.Settings{}, "max_tokens", "4096"},
	} {
		if body := encode(t, c.api, Options{Body: c.body}, request.Request{Settings: &c.settings}); gjson.Get(body, c.field).Raw != c.want || !gjson.Valid(body) {
			t.Errorf("%s sent %s, want %s: %s", c.api, body, c.field, c.want)
		}
	}
}

func TestMessagesHaveNoBlankReplyOrBlock(t *testing.T) {
	ask, blank := request.TextMessage("user", "q"), request.TextMessage("assistant", " \n")
	call := message("assistant", blank.Parts[0], request.Part{Kind: request.ToolCall, CallID: "c", Name: "f"})
	body := encode(t, "messages", Options{}, request.Request{Messages: []request.Message{ask, request.TextMessage("assistant", ""), ask, blank, ask, call}})
	if got, want := gjson.Get(body, "messages.#.content").Raw, `["q","...","q","...","q",[{"type":"tool_use","id":"c","name":"f","input":{}}]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCallsOverMessagesHaveIDsThatAnthropicTakes(t *testing.T) {
	var r request.Request
	for _, id := range []string{"call_0", "functions.f:0", "call_0", "functions:f.0"} {
		r.Messages = append(r.Messages, message("assistant", request.Part{Kind: request.ToolCall, CallID: id, Name: "f"}),
			message("tool", request.Part{Kind: request.ToolResult, CallID: id}))
	}
	const want = `["call_0","functions_2ef_3a0","call_0--2","functions_3af_2e0"]`
	for range 2 {
		body := encode(t, "messages", Options{}, r)
		if calls, results := gjson.Get(body, "messages.#.content.0.id").Raw, gjson.Get(body, "messages.#.content.0.tool_use_id").Raw; calls != want || results != want {
			t.Errorf("calls %s and results %s, want %s", calls, results, want)
		}
	}
}

func TestEmbeddingsHaveNoCapAndNoStream(t *testing.T) {
	o := Options{Model: "m", Greedy: true, Body: object{"dimensions": 8}}
	for input, r := range map[string]request.Request{
		`["a","b"]`: {Inputs: []string{"a", "b"}, Prompt: "x"},
		`"a"`:       {Prompt: "a", MaxTokens: 5},
		`"a\n\nb"`:  {Messages: []request.Message{request.TextMessage("system", "a"), request.TextMessage("user", "b")}},
	} {
		wantBody(t, encode(t, "embeddings", o, r), `{"model":"m","dimensions":8,"input":`+input+"}")
	}
}

func TestWhatAnAPICannotCarry(t *testing.T) {
	user := request.TextMessage("user", "u")
	turns := func(m ...request.Message) request.Request { return request.Request{Messages: m} }
	for _, c := range []struct {
		r        request.Request
		refusers string
		why      string
	}{
		{request.Request{Settings: &request.Settings{}}, "", ""},
		{request.Request{Settings: &request.Settings{Tools: []request.Tool{{Name: "f"}}}}, "completions embeddings", "cannot carry tools"},
		{request.Request{Settings: &request.Settings{Format: &request.Format{}}}, "completions embeddings messages", "response format"},
		{request.Request{Inputs: []string{"a"}}, "chat completions responses messages", "batch"},
		{turns(message("user", request.Part{Kind: request.Image, URL: "data:image/svg+xml,x"})), "completions embeddings messages", "an image"},
		{turns(message("assistant", request.Part{Kind: request.Image})), "chat completions responses messages embeddings", "an image"},
		{turns(message("assistant", request.Part{Kind: request.ToolCall, Text: "[1]"})), "completions embeddings messages", "call"},
		{turns(message("tool", request.Part{Kind: request.ToolResult})), "completions embeddings responses messages", "a tool's result"},
		{turns(user, request.TextMessage("system", "s")), "messages", "message 2 is a system message"},
		{turns(request.TextMessage("system", "s")), "messages", "alone"},
		{turns(user, request.TextMessage("ipython", "s")), "responses messages", `"ipython"`},
	} {
		for name, api := range apis {
			p, _ := api.New(Options{})
			_, unsent := p.Encode(nil, &c.r)
			err, refuses := api.Carries(&c.r), strings.Contains(c.refusers, name)
			if (err != nil) != refuses || (unsent != nil) != refuses || refuses && !strings.Contains(err.Error(), c.why) {
				t.Errorf("%s says of %+v: %v", name, c.r, err)
			}
		}
	}
}
