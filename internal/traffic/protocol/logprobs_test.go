package protocol

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"assay/internal/request"
)

var scoredReplies = map[string]string{
	// These are logits.
	`{"choices": [{"finish_reason": "stop", "logprobs": {"content": [{"token": "a", "logprob": 9, "top_logprobs": [{"token": "a", "logprob": 9}]}]}}]}`: "[] []",
	// llama.cpp's, whose token need not be among the top ones when it is forced.
	`{"choices": [{"finish_reason": "length", "message": {"content": "c"}, "logprobs": {"content": [{"id": 9, "token": "c", "logprob": -5,
		"top_logprobs": [{"token": "b", "logprob": -2}, {"token": "a", "logprob": -1}]}]}}]}`: "[] [{c 9 [a b c] [-1 -2 -5] -2}]",
	// vLLM's, with two parts of characters, which have one text.
	`{"prompt_token_ids": [1, 2], "choices": [{"finish_reason": "stop", "token_ids": [7], "logprobs": {"content": [{"token": "a", "logprob": -1,
		"top_logprobs": [{"token": "a", "logprob": -1}, {"token": "", "bytes": [226], "logprob": -3}, {"token": "", "bytes": [], "logprob": -3}]}]}}]}`: "[1 2] [{a 7 [a \uFFFD] [-1 -2.307] -3}]",
	`{"choices": [{"finish_reason": "stop", "text": "a", "logprobs": {"tokens": ["a"], "token_logprobs": [-1], "top_logprobs": [{"a": -1, "b": -9999}]}}]}`: "[] [{a -1 [a b] [-1 -50] -50}]",
	`{"choices": [{"finish_reason": "length", "prompt_token_ids": [4, 5], "prompt_logprobs": [null,
		{"5": {"logprob": -7, "rank": 40, "decoded_token": "e"}, "6": {"logprob": -1, "rank": 1, "decoded_token": "f"}}]}]}`: "[] [{ 4 [] [] 0} {e 5 [f e] [-1 -7] -1}]",
	// SGLang's echo, whose maps keep the last of the tokens with one text, and its later releases' name for the ids.
	`{"choices": [{"finish_reason": "length", "logprobs": {"tokens": ["a", "b", "\ufffd"], "token_logprobs": [null, -6, -1],
		"top_logprobs": [null, {"c": -1, "d": -2}, {"\ufffd": -4, "e": -2}]}}]}`: "[] [{a -1 [] [] 0} {b -1 [c d b] [-1 -2 -6] -2} {\uFFFD -1 [\uFFFD e] [-1 -2] -4}]",
	`{"choices": [{"finish_reason": "stop", "prompt_token_ids": [1], "response_token_ids": [7], "logprobs": {"content": [{"token": "a", "logprob": -1}]}}]}`: "[1] [{a 7 [a] [-1] -1}]",
	"data: " + `{"choices": [{"delta": {"content": "a"}, "logprobs": {"content": [{"token": "a", "logprob": -1}]}}]}` + "\n\ndata: [DONE]\n":                 "[] [{a -1 [a] [-1] -1}]",
	`{"choices": [{"finish_reason": "stop", "message": {"content": "a"}, "logprobs": null}]}`:                                                                "[] []",
}

func TestLogprobsAreReadInEachServersForm(t *testing.T) {
	for body, want := range scoredReplies {
		var d request.Delta
		if err := (scoredDecoder{&Options{}}).Decode([]byte(body), &d); err != nil {
			t.Fatal(err)
		}
		for _, p := range d.Logprobs.Positions {
			for i, x := range p.TopLogprobs {
				p.TopLogprobs[i] = math.Round(x*1000) / 1000
			}
		}
		if got := fmt.Sprint(d.Logprobs.PromptIDs, d.Logprobs.Positions); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", body, got, want)
		}
	}
}

func TestAnAnswerIsForcedByItsIDs(t *testing.T) {
	p, err := scoredCompletions.New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	body, _ := p.Encode(nil, &request.Request{TokenIDs: []int32{1, 2}, Force: []int32{3, 4}, MaxTokens: 2})
	if got := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(body)); got != `{"stream":false,"prompt":[1,2],"grammar":"root ::= <[3]> <[4]>","max_tokens":2}` || p.Streams() {
		t.Error(got)
	}
}

func FuzzLogprobs(f *testing.F) {
	for body := range scoredReplies {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var d request.Delta
		if (scoredDecoder{&Options{}}).Decode(body, &d) != nil {
			return
		}
		for _, p := range d.Logprobs.Positions {
			falling := slices.IsSortedFunc(p.TopLogprobs, func(a, b float64) int { return int(math.Copysign(math.Ceil(math.Abs(b-a)), b-a)) })
			if !falling || len(p.TopTokens) != len(p.TopLogprobs) || slices.ContainsFunc(p.TopLogprobs, func(x float64) bool { return !(x <= 0 && x >= leastLogprob) }) {
				t.Fatalf("%+v", p)
			}
		}
	})
}
