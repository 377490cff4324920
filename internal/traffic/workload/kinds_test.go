package workload

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/lib/charset"
	"assay/internal/request"
	"assay/internal/traffic/load"
)

func fixedLengths(input int) *Workload {
	return Synthetic([]Length{{input, 1}}, []Length{{1, 1}})
}

func TestAdaptersKeepTheirSharesInAnyRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := fixedLengths(4)
		w.Turns = rapid.IntRange(1, 3).Draw(t, "turns")
		w.SetAdapters(map[string]float64{"a": 6, "b": 3, "c": 1})
		seed, from := Seed{Experiment: rapid.Int64().Draw(t, "seed")}, rapid.IntRange(0, 1e6).Draw(t, "from")
		one, other, counts := w.Source(Trial{Seed: seed, Salt: 1}), w.Source(Trial{Seed: seed, Salt: 2}), map[string]float64{}
		for k := from; k < from+100; k++ {
			name := other(load.Measured, k).Adapter
			counts[name]++
			for _, r := range requestsOf(one(load.Measured, k)) {
				if r.Adapter != name {
					t.Fatalf("request %d names %q and %q", k, r.Adapter, name)
				}
			}
		}
		// Independent draws would be off by 5 in a third of all runs.
		if math.Abs(counts["a"]-60) > 4 || math.Abs(counts["b"]-30) > 4 || math.Abs(counts["c"]-10) > 4 {
			t.Fatal(counts)
		}
	})
}

func decodeImage(t rapid.TB, url string) (*image.YCbCr, int) {
	file, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(url, "data:image/jpeg;base64,"))
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return decoded.(*image.YCbCr), len(file)
}

func TestGeneratedImagesDecodeAndDifferInTheirPixels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, width, height := fixedLengths(4), rapid.IntRange(16, 70).Draw(t, "width"), rapid.IntRange(16, 70).Draw(t, "height")
		w.Turns = 2
		w.SetImages(2, width, height)
		source, seen := w.Source(Trial{Salt: rapid.Uint64().Draw(t, "salt"), Keep: true}), map[string]bool{}
		for k := range 3 {
			first := source(load.Measured, k)
			for _, r := range requestsOf(first) {
				for _, part := range r.Messages[len(r.Messages)-1].Parts[1:] {
					pixels, _ := decodeImage(t, part.URL)
					if pixels.Rect != image.Rect(0, 0, width, height) || first.Asked != 0 {
						t.Fatalf("it is %v, and asks for %d tokens", pixels.Rect, first.Asked)
					}
					seen[string(pixels.Y)] = true
				}
			}
		}
		if len(seen) != 3*2*2 {
			t.Fatalf("%d different images", len(seen))
		}
	})
}

func TestConversationsWithImagesHaveNoBestCachedShare(t *testing.T) {
	w := fixedLengths(10)
	w.Turns = 2
	_, ofText := w.BestCachedShare()
	w.SetImages(1, 16, 16)
	if _, ofImages := w.BestCachedShare(); !ofText || ofImages {
		t.Errorf("it is known of text: %v, and with images: %v", ofText, ofImages)
	}
}

func TestAnImageShowsItsNumberAndWeighsAsAPhotograph(t *testing.T) {
	w := &Workload{}
	w.SetImages(1, 1024, 768)
	const number = 0x0123456789abcdef
	pixels, size := decodeImage(t, w.images.url(number))
	var shown uint64
	for bit := range 64 {
		shown |= uint64(pixels.YCbCrAt(bit%8*2, bit/8*2).Y>>7) << bit
	}
	if bits := float64(8*size) / (1024 * 768); shown != number || bits < 1.5 || bits > 2.5 {
		t.Errorf("it shows %x, in %.2f bits a pixel", shown, bits)
	}
}

// numbered has n words, in which the i-th is "w" and i.
func numbered(t rapid.TB, w *Workload, n int) *Workload {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "w%d%s", i, []string{" ", "\r\n\t"}[min(1, i%7/6)])
	}
	if err := w.SetText(text.String()); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestRangesOfWordsJoin(t *testing.T) {
	for _, w := range []*Workload{{}, numbered(t, &Workload{}, 300)} {
		rapid.Check(t, func(t *rapid.T) {
			from, a, b := rapid.Uint64Max(1<<62).Draw(t, "from"), rapid.IntRange(0, 70_000).Draw(t, "a"), rapid.IntRange(0, 700).Draw(t, "b")
			whole := w.appendWords(nil, from, a+b)
			if !bytes.Equal(whole, w.appendWords(w.appendWords(nil, from, a), from+uint64(a), b)) || len(bytes.Fields(whole)) != a+b {
				t.Fatalf("%d words, or the parts differ", len(bytes.Fields(whole)))
			}
		})
	}
}

func TestPromptsAreCutFromTheTextAfterTheirOwnOpening(t *testing.T) {
	w := numbered(t, fixedLengths(50), 300)
	source, openings := w.Source(Trial{}), map[string]bool{}
	for k := range 2000 {
		words := strings.Fields(source(load.Measured, k).Prompt)
		openings[strings.Join(words[:4], " ")] = true
		var first int
		_, _ = fmt.Sscanf(words[4], "w%d", &first)
		if len(words) != 50 || words[49] != fmt.Sprint("w", (first+45)%300) {
			t.Fatal(words)
		}
	}
	if len(openings) != 2000 {
		t.Errorf("%d openings", len(openings))
	}
	w.System, w.Systems = 100, 1
	source = w.Source(Trial{Keep: true})
	a, b := strings.Fields(source(load.Measured, 0).Prompt), strings.Fields(source(load.Measured, 1).Prompt)
	if len(a) != 150 || !slices.Equal(a[:100], b[:100]) || slices.Equal(a[100:104], b[100:104]) || a[99][0] != 'w' || a[149][0] != 'w' {
		t.Error(a, b)
	}
}

func TestLengthsAreCalibratedOnTheText(t *testing.T) {
	// After a template of 30 tokens, a word of the text costs 1 in its first half and 3 in its second.
	count := func(prompt string) (int, error) {
		tokens := 30
		for word := range strings.FieldsSeq(prompt) {
			i := 0
			_, _ = fmt.Sscanf(word, "w%d", &i)
			tokens += 1 + 2*(i/10_000)
		}
		return tokens, nil
	}
	for _, typical := range []int{100, 1000, 50_000} {
		c, err := numbered(t, &Workload{}, 20_000).Calibrate(count, 1, typical)
		// The four words of the opening cost 1 each, where the line charges 2.
		if err != nil || math.Abs(c.PerWord-2) > 0.03 || math.Abs(c.Overhead-26) > 0.2 {
			t.Errorf("%d tokens: %+v, %v", typical, c, err)
		}
	}
}

func TestTextsThatCannotServeAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	read := func(content, encoding string) (*Workload, error) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		w := fixedLengths(301)
		return w, w.ReadText(path, charset.Field(encoding))
	}
	latin := strings.Repeat("caf\xe9 ", 300)
	for content, want := range map[string]string{
		"": "only 0 words", "a b c": "only 3 words", strings.Repeat("天气很好。", 500): "cut at spaces", latin: "encoding", "\x1f\x8b": "gzipped",
	} {
		if _, err := read(content, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	w, err := read(latin, "windows-1252")
	if err != nil || w.Text() != strings.Repeat(" café", 300) || !strings.Contains(w.TextNote(), "300 words and the longest prompt 301 tokens") {
		t.Error(w.TextNote(), err)
	}
}

func FuzzSetText(f *testing.F) {
	f.Add("a\r\n\r  b\t")
	f.Fuzz(func(t *testing.T, text string) {
		var w, again Workload
		if w.SetText(strings.Repeat(text, 200)) != nil {
			return
		}
		if err := again.SetText(w.Text()); err != nil || again.Text() != w.Text() || !slices.Equal(again.corpus.starts, w.corpus.starts) {
			t.Fatalf("the copy of %q differs: %v", text, err)
		}
	})
}

func TestABatchHasADrawnLengthForEachInput(t *testing.T) {
	w := Synthetic([]Length{{10, 1}, {30, 1}}, nil)
	w.SetEmbeddings(40)
	r := w.Source(Trial{Calibration: Calibration{Overhead: 2, PerWord: 1}})(load.Measured, 3)
	// Forty draws have each length twenty times, and each input two special tokens.
	if words := len(strings.Fields(strings.Join(r.Inputs, " "))); len(r.Inputs) != 40 || r.Asked != 800 || words != 720 || r.MaxTokens != 0 || w.Needs(w.Rows[1]) != 30 {
		t.Errorf("%d inputs of %d words ask for %d and %d", len(r.Inputs), words, r.Asked, r.MaxTokens)
	}
}

func TestBatchesOfRealTextsNeverRepeatUnderOneSalt(t *testing.T) {
	w, err := readPromptText(t, "file", `{"text":"a"} {"text":"b"} {"text":"c"} {"text":"d"} {"body":{"input":["e","f"]}}`, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	w.SetEmbeddings(3)
	source, seen, counts := w.Source(Trial{Keep: true, TakesSalt: true}), map[string]bool{}, map[string]int{}
	for k := range 5 {
		r := source(load.Measured, k)
		for _, input := range r.Inputs {
			seen[r.Salt+input] = true
			counts[input]++
		}
	}
	if len(seen) != 18 || fmt.Sprint(counts) != "map[a:3 b:3 c:3 d:3 e:3 f:3]" {
		t.Error(seen, counts)
	}
}

func TestEachTextToEmbedHasItsOwnLimit(t *testing.T) {
	long := strings.Repeat("x", 80)
	w, err := readPromptText(t, "file", `{"body":{"input":["`+long+`","`+long[:20]+`","`+long+`"]}}`, PromptOptions{})
	if err != nil {
		t.Fatal(err)
	}
	w.SetEmbeddings(1)
	w.Clip(10, 0)
	var got []string
	_ = w.Check(func(r *request.Request) error { got = r.Inputs; return nil })
	if !slices.Equal(got, []string{long[:40], long[:20], long[:40]}) || w.Needs(w.Rows[0]) != 5 {
		t.Error(got, w.Needs(w.Rows[0]))
	}
}

func TestATraceForEmbeddingsNeedsNoOutput(t *testing.T) {
	for _, content := range []string{"input_tokens\n5\n0\n7", "in,out\n5,0\n0,0\n7,"} {
		if w, err := readText(t, content, TraceOptions{NoOutput: true}); err != nil || len(w.Rows) != 2 || w.Rows[1].Input != 7 || w.Dropped != 1 {
			t.Errorf("%q: %+v, %v", content, w, err)
		}
	}
}

func BenchmarkAppendWords(b *testing.B) {
	w, dst := &Workload{}, []byte(nil)
	for b.Loop() {
		dst = w.appendWords(dst[:0], 12345, 100_000)
	}
}

func BenchmarkImage(b *testing.B) {
	w := &Workload{}
	w.SetImages(1, 1024, 768)
	for k := 0; b.Loop(); k++ {
		w.Illustrated("", 1, k, 0)
	}
}
