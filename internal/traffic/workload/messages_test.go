package workload

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// weatherForms is one request, as each vendor's reference writes it.
var weatherForms = map[string]string{
	"chat": `{"messages":[{"role":"system","content":"s"},{"role":"user","content":"q"},
		{"role":"assistant","content":null,"tool_calls":[{"id":"call00001","type":"function","function":{"name":"w","arguments":"{\"c\":1}"}}]},
		{"role":"tool","tool_call_id":"call00001","content":"rain"}],
		"tools":[{"type":"function","function":{"name":"w","description":"d","parameters":{"type": "object"}}}],
		"tool_choice":{"type":"function","function":{"name":"w"}},"parallel_tool_calls":false,
		"response_format":{"type":"json_schema","json_schema":{"schema":{"z":1,"a":2}}}}`,
	"legacy": `{"body":{"messages":[{"role":"system","content":"s"},{"role":"user","content":"q"},
		{"role":"assistant","function_call":{"name":"w","arguments":"{\"c\":1}"}},{"role":"function","name":"w","content":"rain"}],
		"functions":[{"name":"w","description":"d","parameters":{"type":"object"}}],"function_call":{"name":"w"},"parallel_tool_calls":false,
		"response_format":{"type":"json_object","schema":{"z":1,"a":2}}}}`,
	"responses": `{"body":{"instructions":"s","input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"q"}]},
		{"type":"function_call","id":"fc_1","call_id":"call00001","name":"w","arguments":"{\"c\":1}"},
		{"type":"function_call_output","call_id":"call00001","output":"rain"}],
		"tools":[{"type":"function","name":"w","description":"d","parameters":{"type":"object"}}],"tool_choice":{"type":"function","name":"w"},
		"parallel_tool_calls":false,"text":{"format":{"type":"json_schema","schema":{"z":1,"a":2}}}}}`,
	"messages": `{"body":{"system":[{"type":"text","text":"s"}],"messages":[{"role":"user","content":"q"},
		{"role":"assistant","content":[{"type":"tool_use","id":"call00001","name":"w","input":{"c": 1}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"call00001","content":[{"type":"text","text":"rain"}]}]}],
		"tools":[{"name":"w","description":"d","input_schema":{"type":"object"}}],"tool_choice":{"type":"tool","name":"w","disable_parallel_tool_use":true},
		"output_config":{"format":{"type":"json_schema","schema":{"z":1,"a":2}}}}}`,
	"opentelemetry": `{"system":[{"type":"text","content":"s"}],"messages":[{"role":"user","parts":[{"type":"text","content":"q"}]},
		{"role":"assistant","parts":[{"type":"tool_call","id":"call00001","name":"w","arguments":{"c":1}}]},
		{"role":"tool","parts":[{"type":"tool_call_response","id":"call00001","response":"rain"}]}],
		"tools":"[{\"type\":\"function\",\"name\":\"w\",\"description\":\"d\",\"parameters\":{\"type\":\"object\"}}]","tool_choice":{"name":"w"},
		"parallel_tool_calls":"FALSE","response_format":{"type":"json_schema","schema":{"z":1,"a":2}}}`,
}

func TestEveryFormOfARequestReadsAlike(t *testing.T) {
	const want = `[{"Messages":[{"role":"system","content":"s"},{"role":"user","content":"q"},` +
		`{"role":"assistant","content":"","parts":[{"kind":"tool_call","text":"{\"c\":1}","call_id":"call00001","name":"w"}]},` +
		`{"role":"tool","content":"","parts":[{"kind":"tool_result","text":"rain","call_id":"call00001"}]}],"Cap":512,` +
		`"Settings":{"tools":[{"name":"w","description":"d","parameters":{"type":"object"}}],"tool_choice":"required","only_tool":"w",` +
		`"parallel_tool_calls":false,"response_format":{"schema":{"z":1,"a":2}}}}]`
	for form, content := range weatherForms {
		w, err := readPromptText(t, "file", content, PromptOptions{})
		if wantNotes(t, form, w, err); err == nil && asJSON(w.Scripts[0]) != want {
			t.Errorf("%s:\n got %s\nwant %s", form, asJSON(w.Scripts[0]), want)
		}
	}
}

func TestWhatCannotBeSentIsRefusedByName(t *testing.T) {
	part := func(p string) string { return `{"messages":[{"role":"user","content":[` + p + `]}]}` }
	for content, want := range map[string]string{
		part(`{"type":"input_audio"}`):                                          `of the type "input_audio"`,
		part(`{"type":"blob","modality":"video","content":"AA=="}`):             `of the type "video"`,
		part(`{"type":"document","source":{}}`):                                 `of the type "document"`,
		part(`{"type":"image_url","image_url":{"url":"file"}}`):                 `"file", that is not PNG`,
		part(`{"type":"image_url","image_url":{"url":"."}}`):                    "is not a file",
		part(`{"type":"input_image","image_url":"data:image/png;base64,!"}`):    "not in base64",
		part(`{"type":"input_image","image_url":"data:image/png,a"}`):           "not in base64",
		`{"body":{"input":["a","b"],"instructions":"s"}}`:                       "would make one text of them",
		`{"body":{"input":["a","b"]},"system":"s"}`:                             "would make one text of them",
		part(`{"type":"tool_use","name":"f"}`):                                  "only the assistant can",
		part(`{"type":"tool_result","tool_use_id":"x"}`):                        `result for "x" that does not come right after`,
		`{"body":{"input":[{"type":"web_search_call"}]}}`:                       `of the type "web_search_call"`,
		`{"body":{"input":[[1,2]]}}`:                                            "not its tokens",
		`{"body":{"input":"a","tools":[{"type":"web_search"}]}}`:                `has tools that cannot be sent: tool 1 is of the type "web_search"`,
		`{"prompt":"a","tools":"search"}`:                                       "is not a list of tools",
		`{"prompt":"a","tools":[{"name":"f","parameters":[]}]}`:                 "as a JSON Schema",
		`{"prompt":"a","tools":[{"name":"f"}],"tool_choice":{"name":"g"}}`:      "not among the row's tools",
		`{"prompt":"a","tool_choice":"sometimes"}`:                              `is not "auto"`,
		`{"prompt":"a","parallel_tool_calls":2}`:                                "neither true nor false",
		`{"prompt":"a","response_format":{"type":"json_schema"}}`:               "with a schema",
		`{"messages":[{"type":"function_call","name":"f","arguments":"{\"a"}]}`: "not a JSON object",
	} {
		if _, err := readPromptText(t, "file", content, PromptOptions{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "file:1: ") {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestWhatARequestLosesIsNoted(t *testing.T) {
	for content, want := range map[string][]string{
		`{"prompt":"a","output_config":{"format":{"type":"json_schema"}},"thinking":{"type":"adaptive"}}`: {`"output_config"…"thinking"`},
		`{"prompt":"a","functions":[{"name":"f"}],"function_call":{"name":"f"},"reasoning":"because"}`:    {`"function_call"`},
		`{"body":{"model":"m","prompt":"a","stop":null}}`:                                                 {`1 model under "body.model"`},
		`{"body":{"input":"a","dimensions":8,"text":{"verbosity":"low","format":{"type":"text"}}}}`:       {`"body.dimensions"…"body.text.verbosity"`},
		`{"body":{"input":"a","system":[{"type":"text","text":"s","cache_control":{"type":"x"}}]}}`:       {`"body.system.cache_control"`},
		`{"messages":[{"role":"user","name":"n","content":[{"type":"thinking"},{"text":"a"}]}]}`:          {`"messages.name"…"messages.thinking"`},
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":"https://host/a"}]}]}`:    {"the server fetches", "same images"},
		`{"messages":[{"role":"assistant","tool_calls":[{"name":"f"}]},{"role":"user","content":"a"}]}`:   {"1 unanswered call"},
	} {
		w, err := readPromptText(t, "file", content, PromptOptions{})
		wantNotes(t, content, w, err, want...)
	}
}

func TestAListThatOpensWithAnItemOfResponsesIsOneRequest(t *testing.T) {
	script, err := readConversation(`[{"type":"reasoning"},{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":"c"}]`, "", false)
	if err != nil || len(script) != 1 || len(script[0].Messages) != 3 {
		t.Error(asJSON(script), err)
	}
}

func TestToolsAndImagesDecideWhatIsShared(t *testing.T) {
	// Each tool is 30 bytes, and each text 10.
	offering := func(name, text string) Script {
		return Script{{Messages: userMessage(strings.Repeat(text, 10)), Settings: &request.Settings{Tools: []request.Tool{{Name: strings.Repeat(name, 30)}}}}}
	}
	showing := func(url string) Script {
		return Script{{Messages: []request.Message{{Role: "user", Parts: []request.Part{{Kind: request.Image, URL: url}, textPart("0123456789")}}}}}
	}
	for name, c := range map[string]struct {
		scripts []Script
		want    float64
	}{
		"the same tools": {[]Script{offering("f", "a"), offering("f", "b")}, 30.0 / 80},
		"other tools":    {[]Script{offering("f", "a"), offering("g", "a")}, 0},
		"the same image": {[]Script{showing("a"), showing("a")}, 10.0 / 20},
		"another image":  {[]Script{showing("a"), showing("b")}, 0},
	} {
		if got, _ := (&Workload{Scripts: c.scripts}).SharedPrefixes(); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestAnImageIsReadBesideItsFile(t *testing.T) {
	dir := t.TempDir()
	var picture bytes.Buffer
	path := filepath.Join(dir, "rows.jsonl")
	rows := `{"prompt":"a"}` + "\n" + `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"cat.jpg","detail":"low"}},{"type":"text","text":"q"}]}]}`
	if err := errors.Join(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))), os.WriteFile(path, []byte(rows), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err := ReadPrompts(path, PromptOptions{})
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "rows.jsonl:2") || !strings.Contains(err.Error(), `"cat.jpg", that does not exist`) {
		t.Errorf("with no image: %v", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "cat.jpg"), picture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := ReadPrompts(path, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := []request.Part{{Kind: request.Image, Detail: "low", URL: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())}, textPart("q")}
	if got := w.Scripts[1][0].Messages[0].Parts; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAResultsImageFollowsAllTheResults(t *testing.T) {
	messages, err := readMessages(gjson.Parse(`[{"role":"user","content":[
		{"type":"tool_result","tool_use_id":"a","content":[{"type":"image","source":{"type":"url","url":"https://host/a"}}]},
		{"type":"tool_result","tool_use_id":"b","content":{"n": 1}},{"type":"text","text":"q"}]}]`), "")
	want := `[{"role":"tool","content":"","parts":[{"kind":"tool_result","text":"","call_id":"a"}]},` +
		`{"role":"tool","content":"","parts":[{"kind":"tool_result","text":"{\"n\":1}","call_id":"b"}]},` +
		`{"role":"user","content":"","parts":[{"kind":"image","text":"","url":"https://host/a"},{"kind":"text","text":"q"}]}]`
	if err != nil || asJSON(messages) != want {
		t.Error(asJSON(messages), err)
	}
}

// requestsOf plays a conversation against a server that always says "own".
func requestsOf(first load.Request) (requests []request.Request) {
	for r := first; ; r = after(r, "own") {
		if requests = append(requests, r.Request); r.Next == nil {
			return requests
		}
	}
}

func TestARecordedConversationWithToolsSendsEachRecordedPrompt(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		recorded := []string{`{"role":"user","content":"q"}`}
		var before []int // the messages before each reply
		for _, calls := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 5).Draw(rt, "calls") {
			before = append(before, len(recorded))
			recorded = append(recorded, `{"role":"assistant","content":"r","tool_calls":[`+strings.Join(slices.Repeat([]string{`{"name":"f"}`}, calls), ",")+`]}`)
			recorded = append(recorded, slices.Repeat([]string{`{"role":"tool","content":"t"}`}, calls)...)
			if calls == 0 {
				recorded = append(recorded, recorded[0])
			}
		}
		before = append(before, len(recorded))
		list := "[" + strings.Join(recorded, ",") + `,{"role":"assistant","content":"end"}]`
		w, err := readPromptText(t, "file", `{"tools":[{"name":"f"}],"messages":`+list+"}", PromptOptions{})
		if err != nil {
			rt.Fatal(err)
		}
		all, _ := readMessages(gjson.Parse(list), "")
		sent := requestsOf(w.Source(Trial{TakesSalt: true})(load.Measured, 0))
		if len(sent) != len(before) {
			rt.Fatalf("%d requests for %d replies", len(sent), len(before))
		}
		for i, r := range sent {
			if asJSON(r.Messages) != asJSON(all[:before[i]]) || len(r.Settings.Tools) != 1 {
				rt.Fatalf("request %d is %s", i, asJSON(r))
			}
		}
	})
}

func TestTheMarkOpensToolsAndMessagesAndLeavesTheRowAlone(t *testing.T) {
	w, err := readPromptText(t, "file", `{"tools":[{"name":"f","description":"d"}],
		"messages":[{"role":"user","content":[{"type":"image_url","image_url":"https://host/a"}]}]}`, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	content, source := w.Content(), w.Source(Trial{})
	a, b := source(load.Measured, 0), source(load.Measured, 1)
	mark := a.Messages[0].Parts[0].Text
	if len(mark) != 12 || a.Settings.Tools[0].Description != mark+" d" || a.Messages[0].Parts[1].URL != "https://host/a" {
		t.Errorf("got %s", asJSON(a.Request))
	}
	if b.Settings.Tools[0].Description[:12] == mark || w.Content() != content {
		t.Errorf("the next is %s, and the row %s", asJSON(b.Request), asJSON(w.Scripts))
	}
}

func TestContentTellsPartsAndSettingsApart(t *testing.T) {
	seen := map[string]string{}
	for _, row := range []string{
		`"prompt":"a"`, `"prompt":"a","tools":[{"name":"f"}]`, `"prompt":"a","tools":[{"name":"g"}]`, `"prompt":"a","response_format":"json_object"`,
		`"prompt":"a\nb"`, `"body":{"input":["a","b"]}`,
		`"messages":[{"role":"user","content":[{"type":"image","url":"https://a"}]}]`, `"messages":[{"role":"user","content":[{"type":"image","url":"https://b"}]}]`,
	} {
		w, err := readPromptText(t, "file", "{"+row+"}", PromptOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if other, same := seen[w.Content()]; same {
			t.Errorf("%s hashes as %s does", row, other)
		}
		seen[w.Content()] = row
	}
}

func TestClippingCutsResultsButNeverToolsOrCalls(t *testing.T) {
	content := strings.Replace(weatherForms["chat"], "rain", strings.Repeat("r", 400), 1)
	w, err := readPromptText(t, "file", content, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// The tool has 1 + 1 + 17 bytes and the call 7, which fit in 7 tokens but not in 6. The two other texts have 2.
	if script := w.Scripts[0]; script.Clippable(6) || !script.Clippable(7) {
		t.Error("the tool and the call are not 26 bytes")
	}
	w.Clip(20, 0)
	messages := w.Scripts[0][0].Messages
	if result := messages[3].Parts[0]; len(result.Text) != 80-28 || result.CallID == "" || messages[2].Text() != `{"c":1}` || w.Rows[0].Input != 20 || !w.Rows[0].Clipped {
		t.Errorf("got %s, %+v", asJSON(messages), w.Rows[0])
	}
}
