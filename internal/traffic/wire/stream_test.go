package wire

import (
	"bufio"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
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
	read := func(pieces ...string) (r Result) {
		s := stream{result: &r, keepText: true, forced: 3}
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
func chunkPath(json string) (step func(), r *Result) {
	event := data(json)
	b := body{reader: bufio.NewReader(repeater(fmt.Sprintf("%x\r\n%s\r\n", len(event), event))), chunked: true}
	s := &stream{result: &Result{}}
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
		step, r := chunkPath(json)
		if allocations := testing.AllocsPerRun(100, step); allocations != 0 || r.Chunks != 101 {
			t.Errorf("%v allocations for each of %d chunks like %s", allocations, r.Chunks, json)
		}
	}
}

func BenchmarkChunkPath(b *testing.B) {
	step, _ := chunkPath(typicalChunk)
	b.SetBytes(int64(len(typicalChunk)))
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}
