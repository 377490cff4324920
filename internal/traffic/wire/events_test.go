package wire

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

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
