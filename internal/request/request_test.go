package request

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMessagesComeBackFromTheirStoredForm(t *testing.T) {
	for stored, m := range map[string]Message{
		`{"role":"user","content":"é\u003c\n"}`: TextMessage("user", "é<\n"),
		`{"role":"assistant","content":""}`:     TextMessage("assistant", ""),
		`{"role":"user","content":"","parts":[{"kind":"text","text":"a"},{"kind":"text","text":"b"}]}`: {
			Role: "user", Parts: []Part{{Kind: Text, Text: "a"}, {Kind: Text, Text: "b"}},
		},
	} {
		if got, err := json.Marshal(m); err != nil || string(got) != stored {
			t.Errorf("stored as %s (%v), want %s", got, err, stored)
		}
		var back Message
		if err := json.Unmarshal([]byte(stored), &back); err != nil || !cmp.Equal(back, m) {
			t.Errorf("%s came back as %+v (%v)", stored, back, err)
		}
	}
}
