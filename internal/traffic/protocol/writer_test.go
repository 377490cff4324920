package protocol

import (
	"bytes"
	"flag"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
)

func TestStringsAreWrittenAsEncodingJSONWritesThem(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"plain words ", "a", `"`, `\`, "<", ">", "&", "\n", "\x7f", "\u2028", "\u2029", "\uFFFD", "語", "\xe8\xaa", "#=]'?!"}),
		rapid.Map(rapid.Byte(), func(b byte) string { return string([]byte{b}) }), rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		text = strings.Repeat(text, rapid.SampledFrom([]int{1, 1, 5000}).Draw(t, "times"))
		if got := new(writer).quote(text).text; !bytes.Equal(got, mustMarshal(text)) {
			t.Fatalf("wrote %s, want %s", got, mustMarshal(text))
		}
	})
}

func TestEveryByteIsWrittenInEveryPlace(t *testing.T) {
	for n := range 256 * 150 {
		text := bytes.Repeat([]byte("0123 abcde"), 15)
		text[n/256] = byte(n)
		if got := new(writer).quote(string(text)).text; !bytes.Equal(got, mustMarshal(string(text))) {
			t.Fatalf("%q is written as %s", text, got)
		}
	}
}

func TestTheLongestEscapesFit(t *testing.T) {
	for n := 4080; n < 4110; n++ {
		if text := strings.Repeat("\x00", n) + "1234567\xff"; !bytes.Equal(new(writer).quote(text).text, mustMarshal(text)) {
			t.Fatalf("%d NULs are written wrongly", n)
		}
	}
}

// BenchmarkEncode writes 500 KB of history. The least time is what it costs when nothing else has the CPU.
func BenchmarkEncode(b *testing.B) {
	for kind, line := range map[string]string{"words": "the quick brown fox jumps over the lazy dog again ", "code": "\tif name := fields[\"name\"]; name != other {      \n"} {
		var r request.Request
		for turn := range 100 {
			r.Messages = append(r.Messages, request.TextMessage([]string{"user", "assistant"}[turn%2], strings.Repeat(line, 100)))
		}
		for _, name := range []string{"chat", "responses", "messages"} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				p, _ := apis[name].New(Options{Model: "m"})
				b.ReportAllocs()
				least := time.Hour
				for b.Loop() {
					began := time.Now()
					if _, err := p.Encode(nil, &r); err != nil {
						b.Fatal(err)
					}
					least = min(least, time.Since(began))
				}
				b.ReportMetric(float64(least.Microseconds()), "least-µs")
			})
		}
	}
}
