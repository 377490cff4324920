package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// wantNotes takes a note's parts separated by "…", and one string for each note.
func wantNotes(t *testing.T, content string, w *Workload, err error, want ...string) {
	t.Helper()
	if err != nil {
		t.Errorf("%s: %v", content, err)
		return
	}
	fits := len(w.Notes) == len(want)
	for i := 0; fits && i < len(want); i++ {
		for part := range strings.SplitSeq(want[i], "…") {
			fits = fits && strings.Contains(w.Notes[i], part)
		}
	}
	if !fits {
		t.Errorf("%s:\n got %q\nwant %q", content, w.Notes, want)
	}
}

func TestWhatATraceLeavesOutIsNoted(t *testing.T) {
	const call = `{"in":5,"out":2}`
	blocks := func(at, input string) string {
		return `{"timestamp":` + at + `,"input_length":` + input + `,"output_length":1,"hash_ids":[1,2]}`
	}
	for content, want := range map[string][]string{
		"id,user_id,model,in,out,latency,delay\n1,u,m,5,2,0.3,0\n2,u,m,5,2,0.4,N/A": nil,
		"session_id,in,out\na,5,2\nb,5,2":                                           nil,
		"input_tokens,isl,out\n5,5,2":                                               nil,
		`{"in":5,"out":2,"detail":{"in":5,"out":2},"tools":[]}`:                     nil,
		blocks("0", "600") + blocks("3000", "600"):                                  nil,

		call + `{"helper":[` + call + `,{"steps":[` + call + `,` + call + `]}]}`:  {`3 nested requests under "helper" in 1 of 2 rows`},
		call + `{"in":1,"out":1,"tries":[{"in":5,"out":2,"usage":` + call + `}]}`: {`1 nested request under "tries"`},
		"Session ID,delay,in,out\n0,0,5,2\n0,30,5,2\n1,0,5,2":                     {`2 sessions under "Session ID" in 3 of 3 rows…sent apart`, `"delay" in 1 of 3 rows`},
		`{"session_id":7,"calls":[` + call + "," + call + `]}`:                    {"2 rows…one session"},
		"parent_chat_id,in,out\n-1,5,2\n0,5,2":                                    {`"parent_chat_id" in 1 of 2 rows`},
		"model,in,out\na,5,2\nb,5,2\na,5,2":                                       {`2 models under "model"`},
		"count,in,out\n90,5,2\n10,5,9":                                            {`"count"…counts as one request`},
		"num_images,in,out\n0,5,2\n2,5,2":                                         {`"num_images" in 1 of 2 rows`},
		"input_tokens,cache_read_input_tokens,out\n5,900,2":                       {`"cache_read_input_tokens"…not added`},
		"input_tokens,isl,out\n5,7,2":                                             {`"isl"…"input_tokens"…columns.input`},
		"arrival_s,created,in,out\n1,2025-01-01,5,2":                              {`"created"…"arrival_s"…columns.time`},
		"t,in,out\n1,5,2":                            {`"t"…no times`},
		"prompt,in,out\nsay hi,5,2":                  {`"prompt"…generated text`},
		blocks("0", "600") + blocks("2500.5", "600"): {"milliseconds…fractions…2.5005s…timeUnit"},
		blocks("0", "600") + blocks("2", "600"):      {"milliseconds…faster"},
		blocks("0", "32") + blocks("3000", "32"):     {"milliseconds…another size"},
	} {
		w, err := readText(t, content, TraceOptions{})
		wantNotes(t, content, w, err, want...)
	}
}

func TestWhatTheUserChoseIsNotNoted(t *testing.T) {
	for content, o := range map[string]TraceOptions{
		"input_tokens,isl,out\n5,7,2":  {Columns: Columns{Input: "isl"}},
		"t,in,out\n1,5,2":              {Columns: Columns{Time: "none"}},
		"delay,in,out\n1,5,2":          {Columns: Columns{Time: "delay"}, TimeUnit: "s"},
		"session,in,out\na,5,2\na,5,2": {OnlyLengths: true},
		"timestamp,input_length,out,hash_ids\n0,600,1,[1]\n0.5,600,1,[1]": {TimeUnit: "s"},
	} {
		w, err := readText(t, content, o)
		wantNotes(t, content, w, err)
	}
}

func TestWhatPromptsLeaveOutIsNoted(t *testing.T) {
	const ask = `[{"role":"user","content":"a"}]`
	long := strings.Repeat("many words ", 20)
	for content, want := range map[string][]string{
		`{"id":1,"category":"x","question":"a","answer":"` + long + `"}`:                 nil,
		`{"instruction":"a","input":"b","output":"c","system":"s"}`:                      nil,
		`{"body":{"messages":` + ask + `,"max_tokens":3,"stream":true}}`:                 nil,
		`{"prompt":"a","messages":` + ask + `,"images":[],"response_format":null}`:       nil,
		`{"question":"a","text_input":"a b"}`:                                            {`"text_input" in 1 of 1 row…taken from "question"…columns.prompt`},
		`{"question":"a","statement":"` + long + `"}`:                                    {`"statement"…taken from "question"`},
		`{"prompt":"z","body":"a"}`:                                                      {`"prompt"…taken from "body"`},
		`{"session_id":1,"text":"a"} {"session_id":1,"text":"b","delay":5}`:              {"what a turn adds"},
		`{"prompt":"a","temperature":0,"response_format":{"type":"json_object"}}`:        {`"temperature" in 1 of 1 row: …serving entry's body`},
		`{"prompt":"a","function":[{"name":"f"}],"image":"cat.png"}`:                     {`"image"`, `"function"`},
		`{"body":{"prompt":"a","model":"x","n":4}} {"body":{"prompt":"a","model":"y"}}`:  {`"body.n" in 1 of 2 rows`, `2 models under "body.model"`},
		`{"system":"z","messages":[{"role":"system","content":"s"},` + ask[1:] + `}`:     {`"system"…not sent`},
		`{"prompt":"a","history":[["q","r"]],"choices":["x","y"]}`:                       {`"history"…"choices"`},
		`{"messages":[{"role":"assistant","tool_calls":[{"name":"f"}]},` + ask[1:] + `}`: {`"messages.tool_calls"`},
		`{"messages":[{"role":"user","content":"a","images":["x"]}]}`:                    {`"messages.images"`},
		`{"prompt":"a"} {"prompt":"b","agents":[{"prompt":"c"},{"prompt":"d"}]}`:         {`2 nested requests under "agents"`},
		`{"version":1,"system_prompt":"s","rows":[{"prompt":"a"}]}`:                      {`"system_prompt" beside its list`},
	} {
		w, err := readPromptText(t, "file", content, PromptOptions{})
		wantNotes(t, content, w, err, want...)
	}
	w, err := readPromptText(t, "file", `{"question":"a","text_input":"a b"}`, PromptOptions{PromptColumn: "question"})
	wantNotes(t, "a column that was named", w, err)
}

func TestEveryRequestIsReadOrCounted(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		requests := 0
		var draw func(depth int) string
		draw = func(depth int) string {
			if depth == 3 || rapid.Bool().Draw(rt, "leaf") {
				requests++
				return `{"in":3,"out":4}`
			}
			return `{"requests":[` + draw(depth+1) + "," + draw(depth+1) + `]}`
		}
		content := draw(3) + draw(0) + draw(0)
		w, err := readText(t, content, TraceOptions{})
		if err != nil {
			rt.Fatal(err)
		}
		nested := 0
		for _, note := range w.Notes {
			_, _ = fmt.Sscanf(note, "the file has %d nested", &nested)
		}
		if len(w.Rows)+nested != requests {
			rt.Fatalf("%d rows and %q, of %d requests", len(w.Rows), w.Notes, requests)
		}
	})
}

func TestNotesOnPublicFiles(t *testing.T) {
	dir := os.Getenv("ASSAY_TESTDATA")
	if dir == "" {
		t.Skip("ASSAY_TESTDATA does not name a folder of public data")
	}
	// The session's sub-agents have a model of their own.
	for name, want := range map[string][]string{
		"weka/trace_0277.json":        {"2 models"},
		"azure/code.csv":              nil,
		"mooncake/conversation.jsonl": nil,
	} {
		w, err := ReadTrace(filepath.Join(dir, name), TraceOptions{})
		wantNotes(t, name, w, err, want...)
	}
	for _, name := range []string{"mtbench/question.jsonl", "sharegpt/dummy_conversation.json", "gsm8k/test.jsonl", "bbh/date_understanding.json"} {
		w, err := ReadPrompts(filepath.Join(dir, name), PromptOptions{})
		wantNotes(t, name, w, err)
	}
}
