package enginetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// reply is a refusal, or else one chunk of text and its ending.
type reply struct{ refusal, model, delta, finish string }

// replying returns the source of an experiment whose serving entry s is attached to a server that answers so.
func replying(t *testing.T, answer func(body object) reply) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprintf(w, `{"data":[{"id":%q}]}`, repo)
			return
		}
		var body object
		_ = json.NewDecoder(r.Body).Decode(&body)
		a := answer(body)
		if a.refusal != "" {
			http.Error(w, a.refusal, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `data: {"model":%q,"choices":[{"delta":{%s},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":4}}`+"\n\n",
			a.model, a.delta, a.finish, len(strings.Fields(fmt.Sprint(body["messages"]))))
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("matrix: precision: bf16: {}\nmatrix: serving: [_]: {engine: \"openai\", url: %q}\nmatrix: serving: s: {}\n", server.URL)
}

var yes = reply{delta: `"content":"yes"`, finish: "stop"}

func questions(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "q.jsonl")
	if err := os.WriteFile(file, []byte(`{"question":"Is ice cold?","answer":"yes"}`+"\n"+`{"question":"Is rain wet?","answer":"yes"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("stages: quality: q: {dataset: %q, maxOutput: 32}\n", file)
}

func (r *result) said(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(r.progress.String(), text) {
			r.Errorf("nothing says %q in:\n%s", text, &r.progress)
		}
	}
}

func TestAFussyServerIsScoredAllTheSame(t *testing.T) {
	r := measure(t, questions(t)+replying(t, func(body object) reply {
		switch limit, _ := body["max_completion_tokens"].(float64); {
		case body["stream_options"] != nil:
			return reply{refusal: `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`}
		case body["max_tokens"] != nil:
			return reply{refusal: `{"error":{"message":"This parameter is unsupported.","param":"max_tokens"}}`}
		case limit < 20:
			return reply{refusal: "too few tokens"}
		case body["temperature"] != nil:
			return reply{refusal: "sampling is fixed"}
		}
		return yes
	}), "quality")
	r.want("select score from quality", "1")
	r.want("select count(*) from caveats where kind = 'refused'", "1")
	r.said("max_completion_tokens", "stream_options", "temperature 0")
}

func TestARefusalNamesItsRemedy(t *testing.T) {
	r := measure(t, "matrix: serving: forced: forceLength: true\n"+replying(t, func(body object) reply {
		switch {
		case body["ignore_eos"] != nil:
			return reply{refusal: "unknown field ignore_eos"}
		case body["max_tokens"].(float64) < 16:
			return reply{refusal: "max_tokens must be 16 or more"}
		}
		return yes
	}), "warm")
	r.want("select serving from cells where contains(error, 'forceLength: false')", "forced")
	r.want("select text from caveats where kind = 'bad_request'",
		"2 requests were refused: HTTP 400: max_tokens must be 16 or more; check the workload's output lengths, and maxOutput")
	r.said("a request failed as bad_request: HTTP 400: max_tokens must be 16")
}

func TestAnUnknownFinishReasonFailsUntilItIsDeclared(t *testing.T) {
	r := measure(t, `matrix: serving: told: normalFinish: ["all_said"]`+"\n"+replying(t, func(object) reply {
		return reply{delta: yes.delta, finish: "all_said"}
	}), "warm")
	r.want("select distinct serving, outcome from requests join cells using (cell) order by 1", "s truncated", "told ok")
	r.want("select cell from caveats where kind = 'finish_reason' and contains(text, 'all_said')", "m/bf16/s/h/w")
	r.said("all_said", "normalFinish")
}

func TestRepliesFromAnotherModel(t *testing.T) {
	for named, want := range map[string][2]string{"example/tiny": {"declared", "1"}, "small-2026-01-31": {"verified", "0"}} {
		r := measure(t, replying(t, func(object) reply { return reply{model: named, delta: yes.delta, finish: "stop"} }), "warm")
		r.want("select status from facts where fact = 'model'", want[0])
		r.want("select count(*) from caveats where kind = 'other_model' and contains(text, '"+named+"')", want[1])
	}
}

func TestAnswersCutOffWhileThinking(t *testing.T) {
	r := measure(t, questions(t)+replying(t, func(body object) reply {
		if strings.Contains(fmt.Sprint(body["messages"]), "rain") {
			return reply{delta: `"reasoning":"It depends"`, finish: "length"}
		}
		return reply{delta: `"content":"[THINK]It froze.[/THINK]yes"`, finish: "stop"}
	}), "quality")
	r.want("select text from caveats where kind = 'cut_off'",
		"q: 1 of 2 answers were cut off at 32 tokens (1 while still reasoning) and lost marks, so the score may measure the cap; raise maxOutput")
}
