package cue

import (
	"strings"
	"testing"
)

func TestMistakesSayWhatToWrite(t *testing.T) {
	const aDuration = `; write one such as "500ms", "2s" or "1h30m"`
	for _, c := range []struct{ old, new, want string }{
		{`perHour: 2`, `perHour: "2"`, `is text in double quotes, but must be a number`},
		{`perHour: 2`, `2`, `is a whole number, but must be fields in braces, as in price: perHour: 2.99`},
		{`perHour: 2`, `perHour: -1`, `invalid value -1; it must be at least 0`},
		{`bf16: {}`, `["bf16"]`, `is a list, but must be fields in braces, as in precision: bf16: {}`},
		{`engine: "sim"`, `engine: "sim", flags: ["--x"]`, `as in flags: "--max-num-seqs": 64`},
		{`engine: "sim"`, `engine: "sim", env: THREADS: 4`, `is a whole number, but must be text in double quotes`},
		{`output: 5}`, `output: "5"}`, `must be a list or a whole number or fields in braces`},
		{`output: 5}`, `output: 5}, sweep: []`, `sweep: must not be empty`},
		{`output: 5}`, `output: 5}, think: {distribution: "lognormal", mean: 2, stddev: 1}`, `think: is fields in braces, but must be one fixed duration` + aDuration},
		{`output: 5}`, `output: 5}, think: {mean: "2s"}`, `think: is fields in braces, but must be one fixed duration` + aDuration},
		{`output: 5}`, `output: 5}, think: ["1s", "2s"]`, `think: is a list, but must be one fixed duration` + aDuration},
		{`output: 5}`, `output: 5}, think: "[1s, 2s]"`, `think: "…" is not a duration` + aDuration},
		{`output: 5}`, `output: 5}, think: 2`, `think: 2 is not a duration` + aDuration},
		{`slo: e2e: "2s"`, `slo: e2e: {p95: "2s"}`, `must be one fixed duration` + aDuration},
		{`slo: e2e: "2s"`, `slo: e2e: "2s", trial: warmup: {mean: 1}`, `must be one fixed duration` + aDuration},
		{`output: 5}`, `output: 5}, encoding: "cp1252"`, `encoding: is that of a file, and a synthetic workload has none`},
		{`synthetic: {input: 10, output: 5}`, `prompts: "p.csv", encoding: "ansi"`, `shift_jis, gbk or utf-16le`},
		{`perHour: 2`, `perHour: 2, hardware: h: power: {command: ["meter"], encoding: "cp1252"}`, `encoding: only goes with log`},
		{`slo: e2e: "2s"`, `slo: e2e: "2s", stages: quality: q: {dataset: "q.csv", encoding: "ansi"}`, `shift_jis, gbk or utf-16le`},
		{`slo: e2e: "2s"`, `slo: e2e: "2s", stages: composite: mixes: m: {weights: [1], encoding: "cp1252"}`, `encoding: only goes with trace`},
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
