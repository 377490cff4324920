package sim

import (
	"slices"
	"strings"
	"testing"
)

// prose is n words of uneven length.
func prose(n int) string {
	r := reply{tokens: n, diverges: n}
	return r.text()
}

func FuzzTokensAreWords(f *testing.F) {
	f.Add(prose(40) + " a\u00a0b\u2003é\x00 \x00\n\t\xff\x85 ")
	f.Fuzz(func(t *testing.T, text string) {
		whole, byWord := newPrompt(""), newPrompt("")
		whole.add(text)
		fields := strings.Fields(text)
		for _, word := range fields {
			byWord.add(word)
		}
		if whole.tokens != len(fields) || len(whole.keys) != len(fields)/pageTokens || !slices.Equal(whole.keys, byWord.keys) {
			t.Errorf("%d words gave %d tokens and the pages %v; one by one, %v", len(fields), whole.tokens, whole.keys, byWord.keys)
		}
	})
}

func TestALongPromptAllocatesLittle(t *testing.T) {
	text := prose(100_000)
	if n := testing.AllocsPerRun(1, func() { newPrompt("").add(text) }); n > 3 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkTokenize100000Words(b *testing.B) {
	text := prose(100_000)
	for b.Loop() {
		newPrompt("").add(text)
	}
}
