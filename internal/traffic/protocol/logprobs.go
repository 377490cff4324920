package protocol

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/request"
)

// These ask OpenAI's routes for log-probabilities, which Options.Body must name. Their replies are not streamed,
// since servers leave positions out of a stream, and nothing in them is timed.
var (
	scoredChat = scoredAPI(conversationsCarry, chatSettings, func(w *writer, r *request.Request) {
		chatMessages(w, r)
		forceByGrammar(w, r)
	})
	scoredCompletions = scoredAPI(completionsCarry, nil, func(w *writer, r *request.Request) {
		if w.key("prompt"); r.TokenIDs == nil {
			plainText(w, r)
		} else {
			w.json(mustMarshal(r.TokenIDs))
		}
		forceByGrammar(w, r)
	})
)

func scoredAPI(carries func(*request.Request) error, settings func(*writer, *request.Settings, members), input func(*writer, *request.Request)) API {
	return dialect{
		inputs: []string{"messages", "prompt"}, caps: []string{"max_tokens", "max_completion_tokens"}, whole: true,
		carries: carries, settings: settings, input: input, decoder: func(o *Options) Decoder { return scoredDecoder{o} },
	}.api()
}

// forceByGrammar allows only the given tokens. llama.cpp reports what it believed before the grammar had its say.
func forceByGrammar(w *writer, r *request.Request) {
	if r.Force == nil {
		return
	}
	rule := []byte("root ::=")
	for _, id := range r.Force {
		rule = fmt.Appendf(rule, " <[%d]>", id)
	}
	w.key("grammar").quote(string(rule))
}

type scoredDecoder struct{ options *Options }

var errNotCompletion = errors.New("the reply is not a completion")

// Decode takes a stream too, which some servers send whatever they are asked for.
func (d scoredDecoder) Decode(body []byte, into *request.Delta) error {
	into.Reset()
	into.Last, into.Logprobs = true, &request.Logprobs{}
	if bytes.HasPrefix(body, []byte("{")) {
		return d.part(body, into)
	}
	for line := range bytes.Lines(body) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if data = bytes.TrimSpace(data); isData && string(data) != "[DONE]" {
			if err := d.part(data, into); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d scoredDecoder) part(text []byte, into *request.Delta) error {
	reply := gjson.ParseBytes(text)
	if !gjson.ValidBytes(text) || !reply.IsObject() {
		return errNotCompletion
	}
	if failure := reply.Get("error"); failure.Type != gjson.Null && failure.Type != gjson.False || reply.Get("object").Str == "error" {
		return request.StreamFailure(text)
	}
	if counts := reply.Get("usage"); counts.IsObject() {
		var u usage
		u.read(&scanner{text: []byte(counts.Raw)})
		into.Usage = u.settle()
	}
	choice := reply.Get("choices.0")
	message := jsonpath.First(choice, "message", "delta")
	into.Answer = append(append(into.Answer, message.Get("content").Str...), choice.Get("text").Str...)
	into.Reasoning = append(into.Reasoning, jsonpath.First(message, "reasoning", "reasoning_content").Str...)
	for _, call := range message.Get("tool_calls").Array() {
		into.Other = append(append(into.Other, call.Get("function.name").Str...), call.Get("function.arguments").String()...)
	}
	if reason := choice.Get("finish_reason").Str; reason != "" {
		into.FinishReason = []byte(reason)
		into.Finish = finishOf(into.FinishReason, d.options.NormalFinish)
	}
	scores := into.Logprobs
	if prompt := choice.Get("prompt_logprobs"); prompt.IsArray() {
		scores.Positions = promptPositions(prompt, idsOf(choice.Get("prompt_token_ids")))
		return nil
	}
	if scores.PromptIDs == nil {
		scores.PromptIDs = idsOf(jsonpath.First(reply, "prompt_token_ids", "choices.0.prompt_token_ids"))
	}
	scores.Positions = append(scores.Positions, replyPositions(choice)...)
	return nil
}

func idsOf(list gjson.Result) (ids []int32) {
	for _, id := range list.Array() {
		ids = append(ids, int32(id.Int()))
	}
	return ids
}

// replyPositions reads chat's list of positions, or the older lists of tokens and of maps. It stops at a position
// with no belief, unless that is the first token of a prompt that is echoed.
func replyPositions(choice gjson.Result) (positions []request.Position) {
	scores, ids := choice.Get("logprobs"), idsOf(jsonpath.First(choice, "token_ids", "response_token_ids"))
	tops, own := scores.Get("top_logprobs").Array(), scores.Get("token_logprobs").Array()
	for i, token := range scores.Get("tokens").Array() {
		var top beliefs
		var logprob gjson.Result
		if i < len(tops) && tops[i].IsObject() {
			for text, other := range tops[i].ForEach {
				top.add(named(text.Str), other)
			}
		}
		if i < len(own) {
			logprob = own[i]
		}
		positions = append(positions, top.around(named(token.Str), logprob))
	}
	for _, entry := range scores.Get("content").Array() {
		var top beliefs
		for _, other := range entry.Get("top_logprobs").Array() {
			top.add(tokenText(other), other.Get("logprob"))
		}
		p := top.around(tokenText(entry), entry.Get("logprob"))
		if given := entry.Get("id"); given.Type == gjson.Number {
			p.ID = int32(given.Int())
		}
		positions = append(positions, p)
	}
	for i, p := range positions {
		if echoed := i == 0 && len(own) > 0 && own[0].Type == gjson.Null; p.TopTokens == nil && !echoed {
			return positions[:i]
		}
		if len(ids) == len(positions) {
			positions[i].ID = ids[i]
		}
	}
	return positions
}

// promptPositions reads vLLM's map from ids to beliefs for each token of the prompt. The prompt's own token is there whatever its rank.
func promptPositions(list gjson.Result, ids []int32) (positions []request.Position) {
	for i, entries := range list.Array() {
		if i >= len(ids) {
			return nil
		}
		var top beliefs
		var token string
		cutoff, listed := 0.0, len(entries.Map())
		for id, entry := range entries.ForEach {
			text := named(entry.Get("decoded_token").Str)
			if top.add(text, entry.Get("logprob")); id.Str == strconv.Itoa(int(ids[i])) {
				token = text
			}
			if entry.Get("rank").Int() <= int64(listed) {
				cutoff = min(cutoff, max(leastLogprob, entry.Get("logprob").Float()))
			}
		}
		p := top.position(token, ids[i])
		p.Cutoff = cutoff
		positions = append(positions, p)
	}
	return positions
}

// fragment is the text of any token that is part of a character.
const fragment = "\uFFFD"

// named gives a text to the fragments that vLLM leaves blank.
func named(token string) string { return cmp.Or(token, fragment) }

// tokenText names every part of a character alike, as most servers do. To llama.cpp, which gives ids, a blank token ends the reply.
func tokenText(entry gjson.Result) string {
	var text []byte
	for _, b := range entry.Get("bytes").Array() {
		text = append(text, byte(b.Int()))
	}
	switch {
	case !utf8.Valid(text):
		return string(text)
	case entry.Get("id").Exists():
		return entry.Get("token").Str
	}
	return named(entry.Get("token").Str)
}

type belief struct {
	token   string
	logprob float64
}

type beliefs []belief

// leastLogprob stands for the -9999 with which servers say "never".
const leastLogprob = -50

func (b *beliefs) add(token string, logprob gjson.Result) {
	if logprob.Type == gjson.Number {
		*b = append(*b, belief{strings.ToValidUTF8(token, fragment), max(leastLogprob, logprob.Num)})
	}
}

// around is the position of a token that has its own log-probability, and need not be among the listed ones.
// SGLang lists only the least of the tokens that share a text, so the token's own goes before a lower one.
func (b beliefs) around(token string, logprob gjson.Result) request.Position {
	listed := b.position(token, request.NoID)
	i := slices.Index(listed.TopTokens, listed.Token)
	if i >= 0 && (logprob.Type != gjson.Number || listed.TopLogprobs[i] >= logprob.Num) {
		return listed
	}
	b = slices.DeleteFunc(b, func(other belief) bool { return other.token == listed.Token })
	b.add(token, logprob)
	p := b.position(token, request.NoID)
	if listed.TopTokens != nil {
		p.Cutoff = listed.Cutoff
	}
	return p
}

// position joins the tokens that have one text, since their text is all that two servers can be matched by.
func (b beliefs) position(token string, id int32) request.Position {
	p := request.Position{Token: strings.ToValidUTF8(token, fragment), ID: id}
	var joined beliefs
	mass := 0.0
	for _, each := range b {
		// Some servers can be set to give logits, which are no probabilities.
		if mass += math.Exp(each.logprob); mass > 1.05 {
			return p
		}
		each.logprob = min(0, each.logprob)
		p.Cutoff = min(p.Cutoff, each.logprob)
		if i := slices.IndexFunc(joined, func(j belief) bool { return j.token == each.token }); i >= 0 {
			joined[i].logprob = min(0, math.Log(math.Exp(joined[i].logprob)+math.Exp(each.logprob)))
		} else {
			joined = append(joined, each)
		}
	}
	slices.SortStableFunc(joined, func(x, y belief) int { return cmp.Compare(y.logprob, x.logprob) })
	for _, each := range joined {
		p.TopTokens, p.TopLogprobs = append(p.TopTokens, each.token), append(p.TopLogprobs, each.logprob)
	}
	return p
}
