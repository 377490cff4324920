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
	scores, err := ReadScores(write(t, strings.TrimSuffix(sheet.String(), "\n")+"0.5\n"), isID)
	if err != nil || !cmp.Equal(scores, map[string]float64{"-a": 0.5}) {
		t.Errorf("got %v, %v", scores, err)
	}
	if n := len(cell(strings.Repeat("x", 50_000))); n > 32_767 {
		t.Errorf("a cell of %d characters", n)
	}
}

func TestReadScores(t *testing.T) {
	scores, err := ReadScores(write(t, "ID;output;Score\r\na;caf\xe9;0,25\r\nb;;\r\nc;;TRUE\r\nc;;1\r\nd;;0\r\n"), isID)
	if err != nil || !cmp.Equal(scores, map[string]float64{"a": 0.25, "c": 1, "d": 0}) {
		t.Errorf("got %v, %v", scores, err)
	}
	for content, want := range map[string]string{
		"id,score\na,1\na,0\n": `set:3: id "a" is scored 0 here and 1 above`,
		"id,score\na,4\n":      `set:2: score "4" is not a score from 0 to 1`,
		"id,score\n,1\n":       "set:2: id has no value",
		"id,mark\na,1\n":       `no score column (found: id, mark); add one headed "score"`,
	} {
		_, err := ReadScores(write(t, content), isID)
		wantError(t, err, want)
	}
}

func isID(id string) bool { return strings.HasPrefix(id, "out-") }

func TestAQuoteMovesNoScoreToAnotherRow(t *testing.T) {
	_, err := ReadScores(write(t, "id,output,score\nout-1,\"Hello,0\nout-2,six\",1\n"), isID)
	if err == nil || !strings.Contains(err.Error(), `:2: id "out-1" starts a row in which a quote (") swallows`) {
		t.Errorf("got %v", err)
	}
	// An output may itself be a table, and sheets may be joined.
	scores, err := ReadScores(write(t, "id,output,score\nout-1,\"a,b\n1,2\",1\n\ufeffid,output,score\r\nout-2,c,0\r\n"), isID)
	if err != nil || len(scores) != 2 || scores["out-1"] != 1 {
		t.Errorf("got %v, %v", scores, err)
	}
}
