package wire

import (
	"bufio"
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"assay/internal/request"
)

const typicalChunk = `{"id":"chatcmpl-8f14e45fceea167a5a36dedd4bea2543","object":"chat.completion.chunk","created":1760000000,` +
	`"model":"org/model-8b","choices":[{"index":0,"delta":{"content":" token"},"logprobs":null,"finish_reason":null}]}`

func TestFragmentationChangesNothing(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	texts := []string{data(typicalChunk), say(`語\n`), delta(`"reasoning":"é"`), ": ping\n\n", "data: {\ndata: }\n\n", used(2)}
	endings := []string{finish("stop"), finish("length"), finish("abort"), used(3), done, data("{"), "error: busy\n", "data: {", "junk"}
	at := time.Unix(1, 0)
	chat := withChat(t, Config{}).Protocol
	read := func(pieces ...string) (r request.Result) {
		s := stream{result: &r, decoder: chat.NewDecoder(), keepText: true, forced: 3}
		for _, piece := range pieces {
			s.feed([]byte(piece), at)
		}
		s.conclude(nil, at)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark") +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(texts), 0, 6).Draw(t, "texts"), "") +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(endings), 0, 4).Draw(t, "endings"), "")
		text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r", "\r\n"}).Draw(t, "line end"))
		var pieces []string
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		if diff := cmp.Diff(read(text), read(pieces...)); diff != "" {
			t.Fatalf("(-whole +pieces):\n%s", diff)
		}
	})
}

// repeater gives the same bytes to every read.
type repeater string

func (r repeater) Read(b []byte) (int, error) { return copy(b, r), nil }

// chunkPath returns a function that takes one event from HTTP chunk to Result.
func chunkPath(t testing.TB, json string) (step func(), r *request.Result) {
	event := data(json)
	b := body{reader: bufio.NewReader(repeater(fmt.Sprintf("%x\r\n%s\r\n", len(event), event))), chunked: true}
	s := &stream{result: &request.Result{}, decoder: withChat(t, Config{}).Protocol.NewDecoder()}
	return func() {
		piece, _ := b.next()
		s.feed(piece, time.Now())
		// These two grow with the answer, by design.
		s.text, s.result.GapsUS = s.text[:0], s.result.GapsUS[:0]
	}, s.result
}

func TestChunkPathDoesNotAllocate(t *testing.T) {
	for _, json := range []string{
		typicalChunk,
		`{"choices":[{"text":"\n\u00e9"}],"usage":{"prompt_tokens":100,"completion_tokens":20}}`,
	} {
		step, r := chunkPath(t, json)
		if allocations := testing.AllocsPerRun(100, step); allocations != 0 || r.Chunks != 101 {
			t.Errorf("%v allocations for each of %d chunks like %s", allocations, r.Chunks, json)
		}
	}
}

func BenchmarkChunkPath(b *testing.B) {
	step, _ := chunkPath(b, typicalChunk)
	b.SetBytes(int64(len(typicalChunk)))
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}

func TestTokenCounts(t *testing.T) {
	type counts struct {
		In, Out, Cached, Reasoning request.Count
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
			streamOf(strings.Repeat(delta(`"reasoning":"r"`), 28), a, stop, thought),
			counts{Out: known(30), Reasoning: known(28), Source: request.FromUsage},
		},
		"reasoning streamed as content": {
			streamOf(strings.Repeat(a, 30), stop, thought),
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
