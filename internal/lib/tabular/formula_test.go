package tabular

import (
	"testing"
)

func TestEscapeFormula(t *testing.T) {
	for _, text := range []string{"=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " \r\n=1", "\u200b=1", "＝1", "-1\n+A1"} {
		if got := EscapeFormula(text); got != "'"+text {
			t.Errorf("EscapeFormula(%q) = %q", text, got)
		}
	}
	for _, text := range []string{"", "a=1", "-1.5e-3", "12", "'=1"} {
		if got := EscapeFormula(text); got != text {
			t.Errorf("EscapeFormula(%q) = %q", text, got)
		}
	}
}
