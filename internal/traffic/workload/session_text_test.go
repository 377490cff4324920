package workload

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/traffic/load"
)

func readSessionText(t *testing.T, content string, o PromptOptions) *Workload {
	t.Helper()
	w, err := ReadPrompts(filepath.Join(folderOf(t, map[string]string{"s.json": content}), "s.json"), o)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func dialogue(r load.Request) string {
	var said []string
	for _, m := range r.Messages {
		said = append(said, m.Role[:1]+":"+m.Text())
	}
	return strings.Join(said, " ")
}

var salted = Trial{Keep: true, TakesSalt: true, InOrder: true}

func TestAddedTextFollowsTheServersReplies(t *testing.T) {
	w := readSessionText(t, `{"session_id": 7, "system": "S", "text": "one"}
		{"session_id": 7, "system": "S", "text": "two", "delay": 9000000}
		{"session_id": 7, "system": "S", "text": "three", "output_length": 4}`, PromptOptions{})
	plays := w.Plays(salted)
	sent := playAll(plays.Begin(load.Measured, 0))
	if got := dialogue(sent[3]); got != "s:S u:one a:reply 1 u:two a:reply 2 u:three" || sent[3].MaxTokens != 4 || sent[1].Salt != sent[3].Salt {
		t.Errorf("the last turn is %q", got)
	}
	if again := plays.Begin(load.Measured, 1)[0].Build(); again.Salt == sent[1].Salt || again.Next("", false) != nil {
		t.Error("a second play shares the first's cache, or goes on with no reply")
	}
	// Nearly all of the session is the pause before its second turn.
	entry := plays.Inside(0.5)
	fill := playAll(entry.Fill)[0]
	if next := entry.Steps()[0].Build(); fill.MaxTokens != DefaultCap || dialogue(next) != "s:S u:one a:reply 0 u:two" || next.Salt != fill.Salt {
		t.Errorf("after a fill with a cap of %d comes %q", fill.MaxTokens, dialogue(next))
	}
}

func TestWholePromptsAreSentAsTheyStand(t *testing.T) {
	long := strings.Repeat("word ", 100)
	w := readSessionText(t, fmt.Sprintf(`{"session_id": 7, "messages": [{"role": "user", "content": %[1]q}]}
		{"session_id": 7, "messages": [{"role": "user", "content": %[1]q}, {"role": "assistant", "content": "recorded"}, {"role": "user", "content": "more"}]}`, long), PromptOptions{})
	sent := playAll(w.Plays(salted).Begin(load.Measured, 0))
	// 500 bytes and a role are seven whole blocks of 16 tokens.
	if got := dialogue(sent[2]); got != "u:"+long+" a:recorded u:more" || w.UsesReplies() || w.Sessions[0].Calls[1].Shared != 112 {
		t.Errorf("the second turn is %q, in %s", got, graph(w.Sessions[0]))
	}
}

func TestSpansGiveTheirTextOrSayThatTheyHaveNone(t *testing.T) {
	first := readSessionText(t, otlpSpans, PromptOptions{}).Plays(salted).Begin(load.Measured, 1)[0].Build()
	if dialogue(first) != "s:Be brief u:Hi there" || first.MaxTokens != 7 {
		t.Errorf("%q with a cap of %d", dialogue(first), first.MaxTokens)
	}
	if w := readSessionText(t, otlpSpans, PromptOptions{Sessions: SessionOptions{Column: "none"}}); w.Sessions != nil || len(w.Scripts) != 2 {
		t.Errorf("%d prompts apart", len(w.Scripts))
	}
	for content, want := range map[string]string{flatSpans: `span "last" has no gen_ai.input.messages`, agentTrace: "give it under trace"} {
		if _, err := ReadPrompts(folderOf(t, map[string]string{"s.json": content}), PromptOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestANoteSaysWhatMaxInputTakesFromSessionsOfText(t *testing.T) {
	// The rows have about 25, 50 and 75 tokens.
	var rows string
	for n := 1; n <= 3; n++ {
		rows += `{"session_id": "a", "output_length": 2, "text": "` + strings.Repeat("word ", 20*n) + "\"}\n"
	}
	for history, want := range map[string]string{"whole": "2 of 3 prompts were cut to maxInput", "added": "2 of 3 requests were left out"} {
		w := readSessionText(t, rows, PromptOptions{Sessions: SessionOptions{History: history}})
		// A run's copy is clipped again when it is restored.
		w.Clip(40, 1)
		if w.Clip(40, 1); len(w.Notes) != 1 || !strings.HasPrefix(w.Notes[0], want) {
			t.Errorf("%s: %q", history, w.Notes)
		}
	}
}
