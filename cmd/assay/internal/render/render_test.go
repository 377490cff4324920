package render

import (
	"math"
	"strings"
	"testing"

	"assay/artifacts"
)

func TestFormats(t *testing.T) {
	table := &artifacts.Table{Columns: []string{"text", "x"}, Rows: [][]any{{"=1|<b>", -1234.5678}, {"日本", nil}, {"a\x1bb", math.NaN()}}}
	for format, want := range map[string]string{
		"table": "text         x\n=1|<b>  -1,230\n日本         –\na\uFFFDb        NaN\n",
		"csv":   "text,x\n'=1|<b>,-1234.5678\n日本,\na\x1bb,NaN\n",
		"json":  "[\n" + `{"text":"=1|\u003cb\u003e","x":-1234.5678},` + "\n" + `{"text":"日本","x":null},` + "\n" + `{"text":"a\u001bb","x":null}]` + "\n",
		"md":    "| text | x |\n|---|--:|\n| \\=1\\|&lt;b&gt; | -1,230 |\n| 日本 | – |\n| a\uFFFDb | NaN |\n",
	} {
		var got strings.Builder
		if err := Write(&got, format, table); err != nil || got.String() != want {
			t.Errorf("%s: %v\n%s\nwant\n%s", format, err, got.String(), want)
		}
	}
}

func TestWrapKeepsAUnitWithItsNumber(t *testing.T) {
	long := strings.Repeat("x", 95)
	if got, want := Wrap("- ", long+" 57 % less"), "- "+long+"\n  57 % less\n"; got != want {
		t.Errorf("%q", got)
	}
}

func TestWrapKeepsAClosingCommandOnOneLine(t *testing.T) {
	command := "assay show 12345678 --store '" + strings.Repeat("a  b/", 20) + "'"
	if got, want := Wrap("", "For the evidence: "+command), "For the evidence:\n"+command+"\n"; got != want {
		t.Errorf("%q", got)
	}
}
