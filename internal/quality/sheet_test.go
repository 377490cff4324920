package quality

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSheet(t *testing.T) {
	var sheet strings.Builder
	if err := WriteSheet(&sheet, []SheetRow{{"-a", "=1+1", "-5", "x,\ny"}}); err != nil {
		t.Fatal(err)
	}
	if want := "\ufeffid,prompt,expected,output,score\n'-a,'=1+1,-5,\"x,\ny\",\n"; sheet.String() != want {
		t.Errorf("got %q", sheet.String())
	}
	scores, err := ReadScores(write(t, strings.TrimSuffix(sheet.String(), "\n")+"0.5\n"))
	if err != nil || !cmp.Equal(scores, map[string]float64{"-a": 0.5}) {
		t.Errorf("got %v, %v", scores, err)
	}
	if n := len(cell(strings.Repeat("x", 50_000))); n > 32_767 {
		t.Errorf("a cell of %d characters", n)
	}
}

func TestReadScores(t *testing.T) {
	scores, err := ReadScores(write(t, "ID;output;Score\r\na;caf\xe9;0,25\r\nb;;\r\nc;;TRUE\r\nc;;1\r\nd;;0\r\n"))
	if err != nil || !cmp.Equal(scores, map[string]float64{"a": 0.25, "c": 1, "d": 0}) {
		t.Errorf("got %v, %v", scores, err)
	}
	for content, want := range map[string]string{
		"id,score\na,1\na,0\n": `set:3: id "a" is scored 0 here and 1 above`,
		"id,score\na,4\n":      `set:2: score "4" is not a score from 0 to 1`,
		"id,score\n,1\n":       "set:2: id has no value",
		"id,mark\na,1\n":       `no score column (found: id, mark); add one headed "score"`,
	} {
		_, err := ReadScores(write(t, content))
		wantError(t, err, want)
	}
}
