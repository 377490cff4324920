package importer

import (
	"strings"
	"testing"
)

func TestColumnsThatWouldChangeAFigureAreNoted(t *testing.T) {
	for content, want := range map[string]string{
		"e2e_ms,backend,warmup,finish_reason,user_id\n1,a,false,stop,1\n2,a,0,length,2\n": "",
		"e2e_ms,backend\n1,a\n2,b\n":                       `2 values under "backend"`,
		"e2e_ms,is_warmup\n1,True\n2,False\n":              `"is_warmup" in 1 of 2 rows`,
		"e2e_ms,failed\n1,0\n2,1\n":                        `"failed" in 1 of 2 rows`,
		"e2e_ms,finish_reason\n1,stop\n2,content_filter\n": `"finish_reason" in 1 of 2 rows`,
		"e2e_ms,timestamp\n1,1750000000\n":                 "taken for the start",
	} {
		benchmarks, err := Read("csv", write(t, "r.csv", content), Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := benchmarks[0].Caveats["unread_columns"] + benchmarks[0].Caveats["timestamp_as_start"]
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}
