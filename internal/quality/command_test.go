package quality

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var twoAnswers = []Answer{
	{Item: Item{Index: 4, Prompt: "a<b", Expected: []string{"x"}}, Output: "one\ntwo"},
	{Item: Item{Index: 7, Prompt: "Q", Messages: []Message{{"user", "Q"}}}, Output: ""},
}

func shell(script string) []string { return []string{"sh", "-c", script} }

func TestCommand(t *testing.T) {
	dir := t.TempDir()
	for _, reply := range []string{`0.25\n\nTrue`, `{"score":0.25}\r\n1\r\n`, `{"id":7,"score":true}\n{"id":"4","score":0.25}\n`} {
		got, err := RunCommand(t.Context(), shell("cat >seen; printf '"+reply+"'"), dir, twoAnswers)
		if err != nil || !cmp.Equal(got, []float64{0.25, 1}) {
			t.Errorf("%s: got %v, %v", reply, got, err)
		}
	}
	seen, _ := os.ReadFile(filepath.Join(dir, "seen"))
	want := `{"id":4,"prompt":"a<b","expected":["x"],"output":"one\ntwo"}
{"id":7,"prompt":"Q","messages":[{"role":"user","content":"Q"}],"expected":[],"output":""}
`
	if diff := cmp.Diff(want, string(seen)); diff != "" {
		t.Error(diff)
	}
}

func TestCommandFailures(t *testing.T) {
	for script, want := range map[string]string{
		"echo 1; echo 5":                    `line 2 of its output, "5", is not a score from 0 to 1`,
		"echo NaN":                          "not a score from 0 to 1",
		"echo loading; echo why >&2":        "is not a score; print a number",
		`echo '{"score":null}'`:             "is not a score",
		`echo '{"id":5,"score":1}'`:         "id 5, which was not sent",
		`echo '{"id":7,"score":1}'; echo 1`: "id 7, which was not sent or has a score already",
		"echo 1":                            "1 scores for 2 items",
		"echo 1; echo 1; echo 1":            "one more than the 2 items",
		"seq 9000 >&2; exit 3":              "8999\n  9000",
		"echo 1; echo 1; exit 3":            "exit status 3",
		"yes 1":                             "printed far more",
	} {
		_, err := RunCommand(t.Context(), shell(script), "", twoAnswers)
		wantError(t, err, want)
	}
}

func TestCommandWithMoreThanAPipeHolds(t *testing.T) {
	answers := make([]Answer, 20_000)
	scores, err := RunCommand(t.Context(), []string{"sed", `s/^{/{"score":1,/`}, "", answers)
	if err != nil || len(scores) != len(answers) {
		t.Errorf("%d scores, %v", len(scores), err)
	}
}

func TestCancelKillsChildren(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := RunCommand(ctx, shell("(sleep 1; touch survived) & wait"), dir, twoAnswers)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	// A surviving child would hold the pipes, and so RunCommand, until it had left its mark.
	if _, err := os.Stat(filepath.Join(dir, "survived")); err == nil {
		t.Error("the child outlived the cancel")
	}
}
