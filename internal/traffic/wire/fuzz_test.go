package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"regexp"
	"slices"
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

func FuzzChunk(f *testing.F) {
	f.Add([]byte(typicalChunk))
	f.Add([]byte(`{"choices":[{"delta":{"content":[{"thinking":"a"}],"tool_calls":[{"function":{"arguments":{}}}]}}]}`))
	f.Add([]byte(`{"usage":{"prompt_tokens_details":{"cached_tokens":1}},"timings":{"prompt_ms":1},"error":{"code":429}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var c chunk
		if c.parse(text) && !json.Valid(text) {
			t.Fatal("bad JSON was accepted")
		}
		streamFailure(text)
		if !utf8.Valid(text) {
			return
		}
		wrapped := `{"choices":[{"delta":{"content":` + string(mustMarshal(string(text))) + `}}]}`
		if !c.parse([]byte(wrapped)) || !bytes.Equal(c.content, text) {
			t.Fatalf("content came back as %q", c.content)
		}
	})
}

type event struct {
	kind eventKind
	data string
}

var anyLineEnd = regexp.MustCompile("\r\n|\r|\n")

// plainEvents follows the standard's steps on the whole text at once.
func plainEvents(text string) (events []event) {
	lines := anyLineEnd.Split(strings.TrimPrefix(text, "\uFEFF"), -1)
	var kind string
	var data []string
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != nil {
				events = append(events, event{kindOf([]byte(kind)), strings.Join(data, "\n")})
			}
			kind, data = "", nil
		case name == "data":
			data = append(data, value)
		case name == "event":
			kind = value
		case name == "error":
			events = append(events, event{errorEvent, value})
		}
	}
	return events
}

func FuzzEvents(f *testing.F) {
	f.Add("\uFEFFdata: a\r\ndata\r\n\r\n:x\revent: error\rdata:  b\r\rerror: c\n\ndata: lost\n", uint8(0))
	f.Add(":\ndata: a\n\ndata: b\r\ndata: c\n\nevent: error\ndata: d\n\ndata: \n\n", uint8(255))
	f.Add("event: ping\n\ndata:\n\n\uFEFFdata: a\n\r\n", uint8(4))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var parser eventParser
		var got []event
		for piece := range slices.Chunk([]byte(text), int(size)+1) {
			err := parser.feed(piece, func(kind eventKind, data []byte) bool {
				got = append(got, event{kind, string(data)})
				return true
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if want := plainEvents(text); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzBody(f *testing.F) {
	f.Add("2\r\nab\r\nA;x=y\r\n0123456789\r\n0\r\n")
	f.Add("ffffffffffffffffff\r\na")
	f.Add("1\r\nab\r\n0\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		source := strings.NewReader(text)
		theirs := bufio.NewReader(source)
		want, wantErr := io.ReadAll(httputil.NewChunkedReader(theirs))
		if wantErr == nil {
			// That reader stops short of the trailers, so end them here.
			text = text[:len(text)-source.Len()-theirs.Buffered()] + "\r\n"
		}
		b := body{reader: bufio.NewReader(strings.NewReader(text)), chunked: true}
		var got, piece []byte
		var err error
		for err == nil {
			piece, err = b.next()
			got = append(got, piece...)
		}
		if wantErr == nil && (!errors.Is(err, io.EOF) || !bytes.Equal(got, want)) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}

// FuzzFrame holds the short cut against the scanner: a chunk reads the same whatever came before it.
func FuzzFrame(f *testing.F) {
	for _, text := range []string{`"b"`, `""`, `null`, `"\u00e9\n"`, `"a","reasoning":"b"`, `"a"},"text":{"x":"y"`, `["a"]`, `"a`, `7`, ` "a" `} {
		f.Add(typicalChunk, strings.Replace(typicalChunk, `" token"`, text, 1))
	}
	f.Add(`{"choices":[{"delta":{"reasoning":"a"}}],"usage":{"prompt_tokens":1}}`, `{"choices":[{"delta":{"reasoning":"b"}}],"usage":{"prompt_tokens":1}}`)
	f.Add(`{"choices":[{"delta":{"content":"a"},"text":"b"}]}`, `{"choices":[{"delta":{"content":"a"},"text":"c"}]}`)
	f.Add(`{"choices":[{"text":"a","finish_reason":"stop"}]}`, `{"choices":[{"text":"a","finish_reason":"length"}]}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		read := func(c *chunk, text string) string {
			if !c.parse([]byte(text)) {
				return "refused"
			}
			return fmt.Sprintf("%q %v %v %v", [][]byte{c.content, c.reasoning, c.other, c.finish}, c.usage, c.timings, c.failed)
		}
		var used chunk
		for _, text := range []string{first, second, first} {
			if got, want := read(&used, text), read(new(chunk), text); got != want {
				t.Fatalf("%s reads as %s, but alone as %s", text, got, want)
			}
		}
	})
}
