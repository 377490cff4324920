package wire

import (
	"testing"
	"testing/synctest"

	"assay/internal/request"

	"github.com/google/go-cmp/cmp"
)

func TestTokenCounts(t *testing.T) {
	type counts struct {
		In, Out, Cached, Reasoning Count
		Unstreamed                 int
		Source, Text               string
	}
	usage := func(members string) string { return data(`{"usage":{` + members + `}}`) }
	thought := usage(`"completion_tokens":30,"completion_tokens_details":{"reasoning_tokens":28},"reasoning_tokens":0`)
	a, stop := say("a"), finish("stop")
	for name, c := range map[string]struct {
		script script
		want   counts
	}{
		"a chunk is not a token": {streamOf(say("a b c"), stop, used(3)), counts{In: known(10), Out: known(3), Source: request.FromUsage}},
		"the last usage wins":    {streamOf(a, used(1), a, stop, used(5)), counts{In: known(10), Out: known(5), Source: request.FromUsage}},
		"usage on the finish": {
			streamOf(data(`{"choices":[{"text":"a","finish_reason":"stop"}],"usage":{"completion_tokens":4.0}}`)),
			counts{Out: known(4), Source: request.FromUsage},
		},
		"no usage": {streamOf(a, say("b"), stop), counts{Out: known(2), Source: request.FromChunks, Text: "ab"}},
		"all-zero usage": {
			streamOf(a, usage(`"prompt_tokens":0,"completion_tokens":0`), stop),
			counts{Out: known(1), Source: request.FromChunks, Text: "a"},
		},
		"no tokens beside text": {streamOf(a, stop, used(0)), counts{In: known(10), Out: known(1), Source: request.FromChunks, Text: "a"}},
		"impossible counts": {
			streamOf(a, stop, usage(`"prompt_tokens":2.5,"completion_tokens":-3`), usage(`"completion_tokens":1e30`)),
			counts{Out: known(1), Source: request.FromChunks, Text: "a"},
		},
		"zero cached is not absent": {
			streamOf(a, stop, usage(`"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":0}`)),
			counts{Out: known(1), Cached: known(0), Source: request.FromUsage},
		},
		"hidden reasoning": {
			streamOf(a, a, stop, thought),
			counts{Out: known(30), Reasoning: known(28), Unstreamed: 28, Source: request.FromUsage},
		},
		"streamed reasoning": {
			streamOf(delta(`"reasoning":"r"`), a, stop, thought),
			counts{Out: known(30), Reasoning: known(28), Source: request.FromUsage},
		},
		"reasoning streamed as content": {
			streamOf(a, a, a, stop, thought),
			counts{Out: known(30), Reasoning: known(28), Source: request.FromUsage},
		},
		"nothing came": {response(500, ""), counts{}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := play(t, Config{}, c.script)
			got := counts{r.InputTokens, r.OutputTokens, r.CachedTokens, r.ReasoningTokens, r.UnstreamedTokens, r.TokenSource, r.Text}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		})
	}
}

func TestKeptText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{KeepText: true}, streamOf(
			delta(`"reasoning":"once ","reasoning_content":"once "`),
			delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"deep "}]},{"type":"text","text":"part "}]`),
			say(`\ud83d\ude00\n`), say("\xff"),
			delta(`"tool_calls":[{"id":"c1","function":{"name":"f","arguments":"{}"}}]`),
			finish("stop"), used(9)))
		if r.Text != "once deep part 😀\n\uFFFDf{}" || r.Answer != "part 😀\n\uFFFD" || r.Chunks != 5 {
			t.Errorf("text %q, answer %q, %d chunks", r.Text, r.Answer, r.Chunks)
		}
	})
}

func TestServerTimings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{}, streamOf(say("a"), finish("stop"),
			data(`{"timings":{"prompt_ms":12.5,"predicted_n":7,"predicted_ms":1e2}}`), data(`{"timings":{"predicted_n":9}}`)))
		if r.ServerPromptMS != 12.5 || r.ServerDecodeMS != 100 || r.ServerTokens != known(7) {
			t.Errorf("%v ms, %v ms, %v", r.ServerPromptMS, r.ServerDecodeMS, r.ServerTokens)
		}
	})
}
