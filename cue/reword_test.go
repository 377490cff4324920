package cue

import (
	"strings"
	"testing"
)

func TestMistakesSayWhatToWrite(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`perHour: 2`, `perHour: "2"`, `is text in double quotes, but must be a number`},
		{`perHour: 2`, `2`, `is a whole number, but must be fields in braces, as in price: perHour: 2.99`},
		{`perHour: 2`, `perHour: -1`, `invalid value -1; it must be at least 0`},
		{`bf16: {}`, `["bf16"]`, `is a list, but must be fields in braces, as in precision: bf16: {}`},
		{`engine: "sim"`, `engine: "sim", flags: ["--x"]`, `as in flags: "--max-num-seqs": 64`},
		{`engine: "sim"`, `engine: "sim", env: THREADS: 4`, `is a whole number, but must be text in double quotes`},
		{`output: 5}`, `output: "5"}`, `must be a list or a whole number or fields in braces`},
		{`output: 5}`, `output: 5}, sweep: []`, `sweep: must not be empty`},
		{`slo: e2e: "2s"`, ``, `slo: this field is required, as in slo: e2e: "2s"`},
		{`slo: e2e: "2s"`, `slo: {e2e: "2s", percentile: 0.95}`, `lets nearly every request be late; write 95`},
		{`name: "`, `name: "my `, `starts with a letter or digit`},
		{`precision: bf16: {}`, "}\nbaseline: serving: \"s\"\nmatrix: {", `is required, as in precision: bf16: {}`},
	} {
		inFolder(t, "e.cue", strings.Replace(small, c.old, c.new, 1))
		if _, err := Load("e.cue"); err == nil || !strings.HasSuffix(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("with %s\n got %v\nwant %s", c.new, err, c.want)
		}
	}
}
