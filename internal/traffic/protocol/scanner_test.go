package protocol

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		typicalChunk, `[]`, `[1,]`, `{"a":1,}`, `{"a"}`, ` -0.5e+3 `, `01`, `1.`, `-`, `tru`, `nullx`, "1\x00", `[[{}],null]`,
		`"\ud83d\ude00\ud83d\u0041\/"`, `"\u12"`, `"\x"`, "\"0123456\t89\"", `"0123456789é\\"`, `{"\u0061":"b"}`,
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth),
		strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s := scanner{text: text}
		s.skip()
		valid := json.Valid(text)
		if s.complete() != valid {
			t.Fatalf("encoding/json says valid: %v", valid)
		}
		var want string
		if utf8.Valid(text) && json.Unmarshal(text, &want) == nil {
			s = scanner{text: text}
			if got := s.appendString(nil); string(got) != want {
				t.Fatalf("decoded %q, want %q", got, want)
			}
		}
	})
}
