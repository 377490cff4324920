package view

import (
	"strings"
	"testing"

	"assay/internal/result"
)

func TestAnswersAreCutBetweenWordsAndSayHowTheyEnd(t *testing.T) {
	const long = "one two three four five six seven eight nine ten"
	for _, c := range [][2]string{
		{opening(long, 25), "one two three…"},
		{closing(long, 20), "…eight nine ten"},
		{opening(strings.Repeat("字", 30), 20), "字字字字字…"},
		{goesOn(result.Moved{Own: "\n\nNext"}, "\n\nNext"), "↵ ↵ Next"},
		{goesOn(result.Moved{Baseline: "more"}, ""), "(ends)"},
		{goesOn(result.Moved{Common: "all"}, ""), "(the same)"},
		{goesOn(result.Moved{}, ""), "(no answer was kept)"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
