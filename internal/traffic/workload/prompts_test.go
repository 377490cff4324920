package workload

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"assay/internal/request"

	"pgregory.net/rapid"
)

func readPromptText(t testing.TB, name, content string, o PromptOptions) (*Workload, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadPrompts(path, o)
}

// spell writes each script as "role:text,role:text/cap > next turn", with " | " between scripts.
func spell(w *Workload) string {
	var scripts []string
	for _, script := range w.Scripts {
		var turns []string
		for _, turn := range script {
			var messages []string
			for _, m := range turn.Messages {
				messages = append(messages, m.Role+":"+m.Text())
			}
			turns = append(turns, fmt.Sprint(strings.Join(messages, ","), "/", turn.Cap))
		}
		scripts = append(scripts, strings.Join(turns, " > "))
	}
	return strings.Join(scripts, " | ")
}

var promptFiles = []struct{ name, content, want string }{
	{"lines.txt", "\ufeffa, \"b\"\r\n\r\n[c]", `user:a, "b"/512 | user:[c]/512`},
	{"sheet.csv", "Prompt;Max Tokens;System\n\"a\nb\";7,0;s\nc;;\n", "system:s,user:a\nb/7 | user:c/512"},
	{"alpaca.json", `[{"instruction":"a","input":"b","output":"c"},{"instruction":"d","input":""}]`, "user:a\n\nb/512 | user:d/512"},
	{"squad.jsonl", `{"question":"q","context":"p"} {"question":"q","context":["p","r"],"tools":[]}`, "user:p\n\nq/512 | user:p\n\nr\n\nq/512"},
	{"boolq.csv", "prompt,passage\nq,p\nread p,p\nq,4096\n", "user:p\n\nq/512 | user:read p/512 | user:q/512"},
	{"longbench.jsonl", `{"input":"q","context":"p"}`, "user:p\n\nq/512"},
	{"inputs.csv", "prompt,input\nq,i\nq,12\n", "user:q\n\ni/512 | user:q/512"},
	{"dolly.jsonl", `{"instruction":"q","context":"p"}`, "user:q\n\np/512"},
	{"excel.txt", "\xff\xfe" + strings.Join(strings.Split("prompt\tmax_tokens\r\na, b\t5\r\n", ""), "\x00") + "\x00", "user:a, b/5"},
	{"column.txt", "Prompt\na, b\n", "user:a, b/512"},
	{"commas.txt", "id,prompt\n1,a\n", "user:a/512"},
	{"records.txt", `{"prompt":"a"}` + "\n" + `{"prompt":"b"}`, "user:a/512 | user:b/512"},
	{"sentences.txt", "Question, please\n{}\na\tb", "user:Question, please/512 | user:{}/512 | user:a\tb/512"},
	{"texts.json", `["a", "b"]`, "user:a/512 | user:b/512"},
	{"lists.jsonl", `[{"role":"system","content":"s"},{"role":"user","content":"a"}]` + "\n" + `[{"role":"user","content":"b"}]`, "system:s,user:a/512 | user:b/512"},
	{"lists.json", `[[{"role":"user","content":"a"}],[{"from":"human","value":"b"}]]`, "user:a/512 | user:b/512"},
	{"roles.json", `[{"role":"poet","content":"x","prompt":"a"}]`, "user:a/512"},
	{"mtbench.jsonl", `{"question_id":1,"turns":["a","b"]}`, "user:a/512 > user:b/512"},
	{
		"sharegpt.json", `[{"conversations":[]},{"conversations":[{"from":"gpt","value":"x"},{"from":"human","value":"a"},
		{"from":"human","value":"b"},{"from":"gpt","value":"y"},{"from":"human","value":"c"}]}]`, "user:a\n\nb/512 > user:c/512",
	},
	{
		"request.jsonl", `{"messages":[{"role":"user","content":"a"},{"role":"assistant","content":"x"},
		{"role":"user","content":[{"type":"text","text":"b"}]}],"max_tokens":9}`, "user:a,assistant:x,user:b/9",
	},
	{
		"recorded.jsonl", `{"prompt":"a","messages":[{"role":"system","content":"s"},{"role":"user","content":"a"},{"role":"assistant","content":"x"},
		{"role":"user","content":"b"},{"role":"assistant","content":"y"}]}`, "system:s,user:a/512 > user:b/512",
	},
	{
		"batch.jsonl", `{"custom_id":"1","body":{"messages":[{"role":"user","content":"a"}],"max_completion_tokens":3}}
		{"custom_id":"2","body":{"prompt":"b","max_tokens":null}}`, "user:a/3 | user:b/512",
	},
}

func TestPromptFormats(t *testing.T) {
	for _, f := range promptFiles {
		if w, err := readPromptText(t, f.name, f.content, PromptOptions{}); err != nil {
			t.Errorf("%s: %v", f.name, err)
		} else if got := spell(w); got != f.want {
			t.Errorf("%s: got %q, want %q", f.name, got, f.want)
		}
	}
}

func TestNamedPromptColumns(t *testing.T) {
	w, err := readPromptText(t, "file.csv", "prompt,ask,limit\nx,a,7\ny,b,\n", PromptOptions{PromptColumn: "ask", CapColumn: "limit", Cap: 9})
	if err != nil || spell(w) != "user:a/7 | user:b/9" {
		t.Error(w, err)
	}
}

func TestBadPromptsNameTheirPlace(t *testing.T) {
	for content, want := range map[string]string{
		"{\"turns\":[\"a\"]}\n" + `{"turns":[{"role":"tool","content":"x"}]}`: `:2: turns .* message 1 is a tool's result, and follows no call`,
		`{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`:     "an image with no URL",
		`{"body":{"text":"embed this"}}`:                                      "neither messages nor a prompt",
		`{"body":{"prompt":"a","max_tokens":-1}}`:                             "whole number above 0",
		"prompt\n\"[{'role': 'user', 'content': 'a'}]\"\n":                    "is not JSON",
		"input,output\n12,30\n":                                               "is a number, not a prompt",
		`{"messages":[{"role":"user","content":"a"}],"tools":[{}]}`:           `:1: tools "[{}]" cannot be sent: tool 1 has no name`,
		`{"prompt":"a"}` + "\n" + `{"prompt":"a","functions":[{}]}`:           ":2: functions .* has no name",
		`{"body":{"prompt":"a","functions":[{}]}}`:                            "has functions",
		`{"turns":["a"],"context":"p"}`:                                       "put it into a message",
		`{"question":"a","context":{"title":"p"}}`:                            "neither text nor a list of texts",
		`{"spans":[{"span_id":1,"attributes":{}}]}`:                           "no span of a request",
		`{"question":[[{"role":"user","content":"a"}]]}`:                      "write one flat list",
		`[["prompt"],["a"]]`:                                                  "is not a record",
		"a,b\nx,y\n":                                                          "name it with columns.prompt",
	} {
		_, err := readPromptText(t, "file", content, PromptOptions{})
		before, after, _ := strings.Cut(want, ".*")
		if err == nil || !strings.Contains(err.Error(), before) || !strings.Contains(err.Error(), after) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestATableInATextFileIsNotPrompts(t *testing.T) {
	for _, content := range []string{"ask\tlimit\na\t5\n", "input_tokens,output_tokens\n1,2\n", `{"ask":"a"}`} {
		if w, err := readPromptText(t, "file.txt", content, PromptOptions{}); !errors.Is(err, ErrNoPrompts) {
			t.Errorf("%q: got %v, %v", content, w, err)
		}
	}
}

func TestClippedScriptsFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var script Script
		for _, text := range rapid.SliceOfN(rapid.StringN(1, 60, -1), 1, 4).Draw(t, "turns") {
			script = append(script, Turn{Messages: append(userMessage(text), userMessage(text)...), Cap: 5})
		}
		limit := rapid.IntRange(1, 80).Draw(t, "maxInput")
		kept, _ := script.clip(limit, 3)
		history := 0
		for _, turn := range kept {
			if history += turn.estimate(); history > limit || turn.Cap != 3 || !utf8.ValidString(turn.Messages[0].Text()) {
				t.Fatalf("%+v", kept)
			}
			history += 3
		}
		if _, again := kept.clip(limit, 3); again || len(kept) == 0 {
			t.Fatalf("%+v is empty, or was clipped again", kept)
		}
	})
}

func FuzzReadPrompts(f *testing.F) {
	for _, file := range promptFiles {
		f.Add(file.content, strings.HasSuffix(file.name, ".txt"))
	}
	for _, content := range weatherForms {
		f.Add(content, false)
	}
	f.Fuzz(func(t *testing.T, content string, plain bool) {
		w, err := readPromptText(t, map[bool]string{true: "file.txt", false: "file"}[plain], content, PromptOptions{})
		if err != nil {
			return
		}
		for _, script := range w.Scripts {
			for _, turn := range script {
				if turn.empty() || turn.Cap < 1 {
					t.Fatalf("an empty turn in %q", spell(w))
				}
			}
		}
	})
}

func TestContentOfPromptsKeepsItsForm(t *testing.T) {
	turn := Turn{Messages: []request.Message{request.TextMessage("system", "é"), request.TextMessage("user", "a\n")}, Cap: 7}
	w := &Workload{Rows: []Row{{}}, Scripts: []Script{{turn}}}
	// A row is four numbers of eight bytes, and then its turns.
	hashed := strings.Repeat("\x00", 32) + `[{"system" "é"} {"user" "a\n"}] 7;`
	if got, want := w.Content(), fmt.Sprintf("%x", sha256.Sum256([]byte(hashed))); got != want {
		t.Errorf("%s, want %s", got, want)
	}
}
