package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	responsesRoute  = "POST /v1/responses"
	messagesRoute   = "POST /v1/messages"
	embeddingsRoute = "POST /v1/embeddings"
)

// named returns a stream's events as a JSON array, if each one's name is its type.
func (r *response) named(t *testing.T) gjson.Result {
	t.Helper()
	var events []string
	for event := range strings.SplitSeq(strings.TrimSuffix(r.Body.String(), "\n\n"), "\n\n") {
		name, data, _ := strings.Cut(event, "\ndata: ")
		if !gjson.Valid(data) || name != "event: "+gjson.Get(data, "type").Str {
			t.Fatalf("not a named event: %s", event)
		}
		events = append(events, data)
	}
	return gjson.Parse("[" + strings.Join(events, ",") + "]")
}

// types lists the events' types, with a run of one type given once.
func types(events gjson.Result) string {
	var names []string
	for _, name := range events.Get("#.type").Array() {
		names = append(names, strings.TrimPrefix(name.Str, "response."))
	}
	return strings.Join(slices.Compact(names), " ")
}

func joined(pieces gjson.Result) (text string) {
	for _, piece := range pieces.Array() {
		text += piece.Str
	}
	return text
}

func TestResponsesStream(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		r := b.call(t.Context(), responsesRoute, `{"input":"What is 12 plus 30?","stream":true}`)
		e := r.named(t)
		equal(t, "order", types(e), "created in_progress output_item.added content_part.added output_text.delta "+
			"output_text.done content_part.done output_item.done completed")
		equal(t, "numbers", e.Get("#.sequence_number").Raw, "[0,1,2,3,4,5,6,7,8,9,10,11]")
		equal(t, "deltas", e.Get("#.delta").Raw, `["The"," answer"," is"," 42"]`)
		equal(t, "last", e.Get("11.response.[status,output.0.content.0.text,usage.input_tokens,usage.output_tokens,usage.total_tokens]").Raw,
			`["completed","The answer is 42",8,4,12]`)
		equal(t, "flushes", fmt.Sprint(r.flushes), "[0s 10.8ms 21.8ms 32.8ms]")

		e = b.call(t.Context(), responsesRoute, `{"input":"hi","max_output_tokens":1,"stream":true}`).named(t)
		equal(t, "capped", e.Get("@reverse.0.[type,response.incomplete_details.reason]").Raw, `["response.incomplete","max_output_tokens"]`)
	})
}

func TestMessagesStream(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		body := `{"system":"` + words(30) + `","messages":[{"role":"user","content":"What is 12 plus 30?"}],"max_tokens":9,"stream":true}`
		b.call(t.Context(), messagesRoute, body)
		r := b.call(t.Context(), messagesRoute, body)
		e := r.named(t)
		equal(t, "order", types(e), "message_start content_block_start content_block_delta content_block_stop message_delta message_stop")
		equal(t, "40 tokens in", e.Get("0.message.usage.[input_tokens,cache_read_input_tokens,output_tokens]").Raw, "[8,32,1]")
		equal(t, "deltas", e.Get("#.delta.text").Raw, `["The"," answer"," is"," 42"]`)
		equal(t, "end", e.Get("7.[delta.stop_reason,usage.output_tokens]").Raw, `["end_turn",4]`)
		equal(t, "flushes", fmt.Sprint(r.flushes), "[0s 10.8ms 21.8ms 32.8ms]")
	})
}

// A dialect has one route's words for the same things.
type dialect struct {
	route                            string
	ask, image, history              string // templates of the conversation
	tools, required, only, auto      string
	none, format                     string
	text, call, finish, usage        string // paths in a whole reply; usage gives cached and output tokens
	streamedArguments, streamedNames string
	stopped, capped, called          string
}

const weather = `{"type":"object","properties":{"city":{"type":"string"},"days":{"type":"integer","minimum":1,"maximum":7}},"required":["city","days"]}`

var dialects = []dialect{{
	route: chatRoute,
	ask:   `"max_tokens":%d,"messages":[{"role":"user","content":%q}]`,
	image: `"max_tokens":1,"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]}]`,
	history: `"max_tokens":3,"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"Rain?"},
		{"role":"assistant","content":"Let me see","tool_calls":[{"id":"c","type":"function","function":{"name":"weather","arguments":"{\"city\": \"New York\"}"}}]},
		{"role":"tool","tool_call_id":"c","content":"no rain"}]`,
	tools: `"tools":[{"type":"function","function":{"name":"weather","description":"Tells the weather","parameters":` + weather + `}}]`,
	auto:  `"auto"`, none: `"none"`, required: `"required"`, only: `{"type":"function","function":{"name":%q}}`,
	format: `"response_format":{"type":"json_schema","json_schema":{"name":"w","schema":%s}}`,
	text:   "choices.0.message.content", call: "choices.0.message.tool_calls.0.function.[name,arguments]", finish: "choices.0.finish_reason",
	usage:             "usage.[prompt_tokens_details.cached_tokens,completion_tokens]",
	streamedArguments: "#.choices.0.delta.tool_calls.0.function.arguments", streamedNames: "#.choices.0.delta.tool_calls.0.function.name",
	stopped: "stop", capped: "length", called: "tool_calls",
}, {
	route: responsesRoute,
	ask:   `"max_output_tokens":%d,"input":%q`,
	image: `"max_output_tokens":1,"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,%s"}]}]`,
	history: `"max_output_tokens":3,"instructions":"Be brief","input":[{"role":"user","content":"Rain?"},
		{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Let me see"}]},
		{"type":"function_call","call_id":"c","name":"weather","arguments":"{\"city\":\"New York\"}"},
		{"type":"function_call_output","call_id":"c","output":"no rain"}]`,
	tools: `"tools":[{"type":"function","name":"weather","description":"Tells the weather","parameters":` + weather + `}]`,
	auto:  `"auto"`, none: `"none"`, required: `"required"`, only: `{"type":"function","name":%q}`,
	format: `"text":{"format":{"type":"json_schema","name":"w","schema":%s}}`,
	text:   "output.0.content.0.text", call: "output.0.[name,arguments]", finish: "status",
	usage:             "usage.[input_tokens_details.cached_tokens,output_tokens]",
	streamedArguments: `#(type=="response.function_call_arguments.delta")#.delta`, streamedNames: `#(type=="response.output_item.added")#.item.name`,
	stopped: "completed", capped: "incomplete", called: "completed",
}, {
	route: messagesRoute,
	ask:   `"max_tokens":%d,"messages":[{"role":"user","content":%q}]`,
	image: `"max_tokens":1,"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}}]}]`,
	history: `"max_tokens":3,"system":[{"type":"text","text":"Be brief"}],"messages":[{"role":"user","content":"Rain?"},
		{"role":"assistant","content":[{"type":"text","text":"Let me see"},{"type":"tool_use","id":"c","name":"weather","input":{"city":"New York"}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"no rain"}]}]`,
	tools: `"tools":[{"name":"weather","description":"Tells the weather","input_schema":` + weather + `}]`,
	auto:  `{"type":"auto"}`, none: `{"type":"none"}`, required: `{"type":"any"}`, only: `{"type":"tool","name":%q}`,
	format: `"output_config":{"format":{"type":"json_schema","schema":%s}}`,
	text:   "content.0.text", call: "content.0.[name,input]", finish: "stop_reason",
	usage:             "usage.[cache_read_input_tokens,output_tokens]",
	streamedArguments: "#.delta.partial_json", streamedNames: "#.content_block.name",
	stopped: "end_turn", capped: "max_tokens", called: "tool_use",
}}

// A speaker sends fields, as one body, in a dialect.
type speaker struct {
	dialect
	say func(fields ...string) *response
}

func (d dialect) asks(limit int, text string) string { return fmt.Sprintf(d.ask, limit, text) }

func inEachDialect(t *testing.T, flags string, test func(*testing.T, speaker)) {
	for _, d := range dialects {
		t.Run(strings.TrimPrefix(d.route, "POST /v1/"), func(t *testing.T) {
			onBench(t, flags, func(t *testing.T, b bench) {
				test(t, speaker{d, func(fields ...string) *response {
					return b.call(t.Context(), d.route, "{"+strings.Join(fields, ",")+"}")
				}})
			})
		})
	}
}

func (r *response) promptTokens() int64 {
	u := gjson.Get(r.Body.String(), "usage")
	return u.Get("prompt_tokens").Int() + u.Get("input_tokens").Int() + u.Get("cache_read_input_tokens").Int()
}

func TestEveryRouteTakesSaltAndIgnoreEOS(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		ask := s.asks(9, words(30)+"What is 1 plus 1?")
		r := s.say(ask)
		equal(t, "reply", r.get(s.text)+" "+r.get(s.finish)+" "+r.get(s.usage), "The answer is 2 "+s.stopped+" [0,4]")
		r = s.say(ask, `"ignore_eos":true`)
		equal(t, "forced", r.get(s.finish)+" "+r.get(s.usage), s.capped+" [32,9]")
		equal(t, "prompt", r.promptTokens(), 38)
		equal(t, "salted", s.say(ask, `"cache_salt":"x"`).get(s.usage), "[0,4]")
	})
}

func TestToolsCountAndOpenThePrompt(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		const history, tool = (2 + 2) + (2 + 1) + (2 + 3 + 1 + 3) + (2 + 2) + 1, 2 + 1 + 3 + 16
		equal(t, "history", s.say(s.history).promptTokens(), history)
		equal(t, "with a tool", s.say(s.history, s.tools).promptTokens(), history+tool)
		equal(t, "another conversation", s.say(s.asks(1, "hi"), s.tools).get(s.usage), "[16,1]")
	})
}

func TestWhenTheReplyIsACall(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		only := fmt.Sprintf(s.only, "weather")
		for _, c := range []struct {
			conversation, choice string
			calls                bool
		}{
			{s.asks(9, "hi"), "null", true}, {s.asks(9, "hi"), s.auto, true}, {s.asks(9, "hi"), s.none, false},
			{s.history, s.auto, false}, {s.history, s.required, true}, {s.history, only, true},
		} {
			r := s.say(c.conversation, s.tools, `"tool_choice":`+c.choice)
			if r.Code != http.StatusOK || (r.get(s.call+".0") == "weather") != c.calls || (r.get(s.text) == "") != c.calls {
				t.Errorf("%s with %s: got %s", c.conversation, c.choice, r.Body)
			}
		}
		equal(t, "no tools", s.say(s.history, `"tool_choice":`+s.required).Code, 400)
		equal(t, "an unknown tool", s.say(s.history, s.tools, `"tool_choice":`+fmt.Sprintf(s.only, "tide")).Code, 400)
	})
}

func TestCalls(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		for _, c := range []struct {
			forced, finish string
			tokens         int
		}{{"false", s.called, 4}, {"true", s.capped, 20}} {
			fields := []string{s.asks(20, "hi"), s.tools, `"ignore_eos":` + c.forced}
			whole := s.say(fields...)
			equal(t, "finish", whole.get(s.finish), c.finish)
			equal(t, "tokens", whole.get(s.usage+".1"), fmt.Sprint(c.tokens))
			checkValid(t, weather, whole.get(s.call+".1"))

			read := (*response).named
			if s.route == chatRoute {
				read = (*response).events
			}
			e := read(s.say(append(fields, `"stream":true`)...), t)
			equal(t, "names", e.Get(s.streamedNames).Raw, `["weather"]`)
			equal(t, "chunks", len(e.Get(s.streamedArguments).Array()), c.tokens)
			equal(t, "arguments", joined(e.Get(s.streamedArguments)), whole.get(s.call+".1"))
		}
		equal(t, "cut short", s.say(s.asks(2, "hi"), s.tools).get(s.finish), s.capped)
	})
}

func TestStructuredOutput(t *testing.T) {
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		r := s.say(s.asks(20, "hi"), fmt.Sprintf(s.format, weather))
		checkValid(t, weather, r.get(s.text))
		equal(t, "finish", r.get(s.finish), s.stopped)
		equal(t, "refused", s.say(s.asks(20, "hi"), fmt.Sprintf(s.format, `{"not":{}}`)).get("error.message"),
			`the simulator cannot meet the schema of the reply: it uses "not"`)
		if s.route == chatRoute {
			checkValid(t, `{"type":"object"}`, s.say(s.asks(20, "hi"), `"response_format":{"type":"json_object"}`).get(s.text))
		}
	})
}

func TestAdapters(t *testing.T) {
	inEachDialect(t, "--adapters=a,b", func(t *testing.T, s speaker) {
		for _, c := range []struct{ model, want string }{
			{"a", "a [0,1]"}, {"b", "b [0,1]"}, {"sim", "sim [0,1]"}, {"a", "a [32,1]"}, {"", "sim [32,1]"},
		} {
			r := s.say(s.asks(1, words(40)), fmt.Sprintf(`"model":%q`, c.model))
			equal(t, c.model, r.get("model")+" "+r.get(s.usage), c.want)
		}
		equal(t, "unknown", s.say(s.asks(1, "hi"), `"model":"c"`).Code, 404)
	})
	inEachDialect(t, "", func(t *testing.T, s speaker) {
		equal(t, "ignored", s.say(s.asks(1, "hi"), `"model":"c"`).get("model"), "sim")
	})
	onBench(t, "--adapters=a,b --adapter-cost=3ms", func(t *testing.T, b bench) {
		equal(t, "models", b.call(t.Context(), "GET /v1/models", "").get("data.#.[id,parent]"), `[["sim"],["a","sim"],["b","sim"]]`)
		r := b.call(t.Context(), embeddingsRoute, `{"model":"b","input":["x","y"]}`)
		equal(t, "embedding", r.get("model")+" "+time.Since(r.start).String(), "b 13.2ms")
	})
}

func TestErrorsHaveTheirVendorsShape(t *testing.T) {
	onBench(t, "--startup=1s --context=32 --adapters=a", func(t *testing.T, b bench) {
		const hi = `"messages":[{"role":"user","content":"hi"}]`
		check := func(route, body, want string) {
			t.Helper()
			r := b.call(t.Context(), route, body)
			if got := fmt.Sprint(r.Code, " ", r.get("[type,error.type,error.code]"), " ", r.get("error.message")); !strings.HasPrefix(got, want) {
				t.Errorf("%.80s: got %s, want %s", body, got, want)
			}
		}
		check(messagesRoute, `{}`, `503 ["error","api_error"]`)
		time.Sleep(time.Second)
		const anthropic, openAI = `400 ["error","invalid_request_error"] `, `400 ["invalid_request_error","invalid_request"] `
		check(messagesRoute, `{`+hi+`}`, anthropic+"max_tokens must be given")
		check(messagesRoute, `{"max_tokens":99,`+hi+`}`, anthropic+"the maximum context length is 32")
		check(messagesRoute, `{"max_tokens":1,"messages":[{"role":"system","content":"hi"}]}`, anthropic+"messages[0].role must be one of user, assistant")
		check(messagesRoute, `{"max_tokens":1,"model":"b",`+hi+`}`, `404 ["error","not_found_error"]`)
		check(messagesRoute, strings.Repeat(" ", maxBodyBytes+1), `413 ["error","request_too_large"]`)
		check(responsesRoute, `{"instructions":"hi"}`, openAI+"input must")
		check(responsesRoute, `{"input":"hi","previous_response_id":"resp_1"}`, openAI+"previous_response_id must be left out")
		check(responsesRoute, `{"input":"hi","tools":[{"type":"web_search"}]}`, openAI+"tools[0].type must be one of function")
		check(responsesRoute, `[]`, openAI+"the body must be an object")
		check(responsesRoute, strings.Repeat("[", 20<<20), openAI+"cannot read the request")
		check(embeddingsRoute, `{"input":[]}`, openAI+"input must hold from 1 to 2048")
		check(embeddingsRoute, `{"input":["a"," "]}`, openAI+"input 1 is empty")
		check(embeddingsRoute, `{"input":"a","dimensions":0}`, openAI+"dimensions must")
		check(embeddingsRoute, `{"input":["a","`+words(33)+`"]}`, `400 ["invalid_request_error","context_length_exceeded"]`)
		check(embeddingsRoute, `{"input":"a","model":"b"}`, `404 ["invalid_request_error","model_not_found"]`)
	})
}

// Whatever is accepted must fit the context, and be written as valid JSON.
func FuzzRequests(f *testing.F) {
	for _, d := range dialects {
		f.Add("{" + d.history + "," + d.tools + `,"ignore_eos":true,"tool_choice":` + d.required + "}")
		f.Add("{" + d.asks(9, "What is 1 + 1?") + "," + fmt.Sprintf(d.format, weather) + "}")
		f.Add("{" + fmt.Sprintf(d.image, base64Of(drawn("png", 30, 30, 0))) + "}")
	}
	f.Add(`{"prompt":"hi","input":[[1,2],"a"],"dimensions":3,"encoding_format":"base64","model":"a"}`)
	s := newServer(configure("--context=200 --adapters=a"))
	f.Fuzz(func(t *testing.T, body string) {
		for _, route := range []struct {
			read    func(members) *request
			newForm func(*completion) form
		}{{readText, newTextForm}, {readChat, newChatForm}, {readResponses, newResponsesForm}, {readMessages, newMessagesForm}} {
			c := &completion{server: s}
			var refused *refusal
			if c.req, refused = parseRequest(body, route.read); refused == nil {
				c.seq, c.reply, refused = c.req.prepare(s.cfg)
			}
			if refused != nil {
				equal(t, "a refusal's class", refused.status/100, 4)
				continue
			}
			equal(t, "fits", c.seq.prompt >= 1 && c.seq.output >= 1 && c.seq.prompt+c.seq.output <= 200, true)
			out := route.newForm(c)
			stream := out.closing(out.chunk(out.chunk(out.opening(nil), 0, 1), 1, c.reply.tokens))
			for line := range strings.Lines(string(stream) + "data: " + string(encode(out.whole()))) {
				if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !gjson.Valid(data) {
					t.Errorf("not JSON: %s", data)
				}
			}
		}
		if r, refused := parseRequest(body, readEmbeddings); refused == nil {
			seqs, _ := r.prepareInputs(s.cfg)
			for _, q := range seqs {
				equal(t, "an input fits", q.prompt >= 1 && q.prompt <= 200, true)
			}
		}
	})
}
