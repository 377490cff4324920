package quality

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "set")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRead(t *testing.T) {
	choice := Item{Prompt: "Q\n\nA. 7\nB. 1\n\nAnswer with the letter of the correct choice.", Expected: []string{"B"}}
	chat := Item{Prompt: "S\n\nQ", Messages: []Message{{"system", "S"}, {"user", "Q"}}, Expected: []string{"x"}}
	for _, c := range []struct {
		content string
		options Options
		want    Item
	}{
		{"Question;Answer\nQ;x\nR;y\n", Options{Items: 1}, Item{Prompt: "Q", Expected: []string{"x"}}},
		{"prompt\nQ\n", Options{}, Item{Prompt: "Q"}},
		{`["Q"]`, Options{}, Item{Prompt: "Q"}},
		{`{"question":"Q","context":"P","answers":{"text":["x"],"answer_start":[0]}}`, Options{}, Item{Prompt: "P\n\nQ", Expected: []string{"x"}}},
		{"passage,ask\nP,Q\n", Options{Columns: Columns{Prompt: "ask"}}, Item{Prompt: "P\n\nQ"}},
		{"question,context\nQ,x\n", Options{Columns: Columns{Expected: "context"}}, Item{Prompt: "Q", Expected: []string{"x"}}},
		{"instruction,input\nQ,R\n", Options{Columns: Columns{Prompt: "instruction"}}, Item{Prompt: "Q\n\nR"}},
		{"system,question,answer\nS,Q,x\n", Options{}, chat},
		{`[{"role":"system","content":"S"},{"role":"user","content":"Q"},{"role":"assistant","content":"x"}]`, Options{}, chat},
		{"ask,input\nQ,x\n", Options{Columns: Columns{"ask", "input"}}, Item{Prompt: "Q", Expected: []string{"x"}}},
		{"question,a,b,answer\nQ,1,2,3\n", Options{}, Item{Prompt: "Q", Expected: []string{"3"}}},
		{`{"input":"Q","target":["x",1.50]}`, Options{}, Item{Prompt: "Q", Expected: []string{"x", "1.50"}}},
		{`{"input":"Q","target":[1,2]}`, Options{Scorer: "json"}, Item{Prompt: "Q", Expected: []string{"[1,2]"}}},
		{`{"input":"Q","target":{"a":1}}`, Options{}, Item{Prompt: "Q", Expected: []string{`{"a":1}`}}},
		{`{"problem":"Q","solution":"long","answer":0}`, Options{}, Item{Prompt: "Q", Expected: []string{"0"}}},
		{`{"question":"Q","choices":["7","1"],"answer":1}`, Options{}, choice},
		{`{"question":"Q","choices":["7","1"],"answer":"(b)"}`, Options{}, choice},
		{`{"question":"Q","choices":{"text":["7","1"],"label":["1","2"]},"answerKey":"2"}`, Options{}, choice},
		{`{"question":"Q","options":{"A":7,"B":1},"answer":"B"}`, Options{}, choice},
		{"question,A,B,answer\nQ,7,1,B\n", Options{}, choice},
		{`{"messages":[{"role":"system","content":"S"},{"role":"user","content":[{"text":"Q"}]}],"ideal":"x"}`, Options{}, chat},
		{`{"conversations":[{"from":"system","value":"S"},{"from":"human","value":"Q"},{"from":"gpt","value":"x"}]}`, Options{NeedExpected: true}, chat},
	} {
		got, err := Read(write(t, c.content), c.options)
		if diff := cmp.Diff([]Item{c.want}, got.Items); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.content, err, diff)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"prompt,note\nQ,x\n":                       "set has no expected-answer column (found: prompt, note); name it with columns.expected",
		"prompt,answer\nQ,\n":                      "set:2: answer has no value",
		"prompt,answer\n ,x\n":                     "set:2: prompt has no text",
		`{"question":"Q","answer":1,"tools":[{}]}`: `set:1: tools "[{}]" would not be sent`,
		`{"messages":[{"role":"user","content":"Q"}],"context":"P","answer":1}`: `context "P" would not be sent`,
		"prompt,answer\n":                                                 "no items",
		"question,choices,answer\nQ,['a' 'b'],0\n":                        "is not a JSON list",
		`{"instruction":"Q","input":"R","output":"x"}`:                    "name one with columns.prompt",
		`{"question":"Q","choices":[1,0],"answer":1}`:                     "index of choice B or the text of choice A",
		`{"messages":[{"role":"tool","content":"Q"}],"answer":1}`:         `message 1 has the role "tool"`,
		`{"messages":[{"role":"user","content":[{"url":1}]}],"answer":1}`: "not text",
		`{"question":"Q","choices":["x","y"],"answer":1}` + "\n" +
			`{"question":"Q","choices":["x","y"],"answer":2}`: "set:2: answer \"2\" is none of the 2 choices",
	} {
		_, err := Read(write(t, content), Options{Items: 1, NeedExpected: true})
		wantError(t, err, want)
	}
}

func TestPublicSets(t *testing.T) {
	dir := os.Getenv("ASSAY_TESTDATA")
	if dir == "" {
		t.Skip("ASSAY_TESTDATA does not name a folder of public data")
	}
	for _, c := range []struct {
		file, scorer string
		items        int
	}{{"gsm8k/test.jsonl", "number", 1319}, {"bbh/date_understanding.json", "choice", 250}} {
		set, err := Read(filepath.Join(dir, c.file), Options{NeedExpected: true})
		items := set.Items
		if err != nil || len(items) != c.items || set.Notes != nil {
			t.Fatalf("%s: %d items, notes %q, %v", c.file, len(items), set.Notes, err)
		}
		if err := Check(c.scorer, "", items); err != nil {
			t.Error(err)
		}
		score := scorer(t, c.scorer, "")
		for _, item := range items {
			words := strings.Fields(item.Expected[0])
			answer := strings.ReplaceAll(words[len(words)-1], ",", "")
			if score("So the answer is "+answer+".", item.Expected) != 1 || score("(Z) 0.123", item.Expected) != 0 {
				t.Errorf("%s: item %d is scored wrongly", c.file, item.Index)
			}
		}
	}
}

func TestWhatASetLeavesOutIsNoted(t *testing.T) {
	for content, want := range map[string]string{
		`{"problem":"Q","solution":"long","answer":0,"level":3}`:  "",
		`{"question":"Q","choices":["x","y"],"answer":0}`:         "",
		"system,question,A,B,answer\nS,Q,x,y,B\n":                 "",
		`{"question":"Q","choices":["x","y"],"answer":1}`:         "count from 0, though none is 0",
		"question,A,B,answer\nQ,x,y,1\n":                          `"A" in 1 of 1 row, and "B"`,
		`{"question":"Q","option1":"x","option2":"y","answer":1}`: `"option1"`,
		`{"question":"Q","image":"q.png","answer":1}`:             "only text is sent",
		`{"question":"Q","text_input":"Q, whole","answer":1}`:     `taken from "question"`,
		`{"question":"Q","answer":"x","label":"y"}`:               "columns.expected",
	} {
		set, err := Read(write(t, content), Options{})
		if got := strings.Join(set.Notes, "\n"); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, %v; want %q", content, got, err, want)
		}
	}
}
