package cue

import (
	"regexp"
	"slices"
	"strings"
)

var (
	mismatched = regexp.MustCompile(`\(mismatched types (\w+) and (\w+)\)$`)
	outOfBound = regexp.MustCompile(`^invalid value (\S+) \(out of bound (<=|>=|<|>)([0-9.-]+)\)$`)
	unknownTag = regexp.MustCompile(`^(?:no tag for "(.*)"|tag "(.*)" not used in any file)$`)
)

var kindNames = map[string]string{
	"string": "text in double quotes", "bytes": "text in single quotes", "int": "a whole number", "float": "a decimal",
	"number": "a number", "bool": "true or false", "list": "a list", "struct": "fields in braces", "null": "null",
}

// samples show the fields whose shape a newcomer cannot guess, by their own name or by their parent's and theirs.
var samples = map[string]string{
	"name":             `name: "chat"`,
	"slo":              `slo: e2e: "2s"`,
	"baseline":         `baseline: serving: "batch8"`,
	"matrix.model":     `model: small: {repo: "org/model", revision: "v1"}`,
	"matrix.precision": `precision: bf16: {}`,
	"matrix.serving":   `serving: batch8: engine: "vllm"`,
	"matrix.hardware":  `hardware: h100: price: perHour: 2.99`,
	"matrix.workload":  `workload: chat: trace: "requests.csv"`,
	"engine":           `engine: "openai"`,
	"flags":            `flags: "--max-num-seqs": 64`,
	"env":              `env: OMP_NUM_THREADS: "4"`,
	"command":          `command: ["program", "argument"]`,
	"wrap":             `wrap: ["numactl", "-N", "0"]`,
	"price":            `price: perHour: 2.99`,
	"sweep":            `sweep: [1, 2, 4]`,
	"stages.sweep":     `sweep: maxLoad: 64`,
	"synthetic":        `synthetic: {input: 256, output: 64}`,
}

func asIn(path []string) string {
	for n := min(len(path), 2); n > 0; n-- {
		if sample := samples[strings.Join(path[len(path)-n:], ".")]; sample != "" {
			return ", as in " + sample
		}
	}
	return ""
}

// wrongKind names the kinds that a field takes, where CUE would print its whole definition. It quotes no value.
func (e *loader) wrongKind(m *mistake) string {
	if len(m.path) == 0 || !e.written.Exists() {
		return ""
	}
	// A field that the user's own lines disagree about is best told in CUE's words, with both positions.
	value := e.written.LookupPath(toPath(m.path...))
	given := value.Kind().String()
	if kindNames[given] == "" {
		return ""
	}
	var wanted []string
	for _, cause := range m.causes {
		kinds := mismatched.FindStringSubmatch(cause)
		if kinds == nil || !slices.Contains(kinds[1:], given) {
			return ""
		}
		for _, kind := range kinds[1:] {
			if kindNames[kind] == "" {
				return ""
			} else if kind != given {
				wanted = append(wanted, kindNames[kind])
			}
		}
	}
	if slices.Contains(wanted, kindNames["number"]) {
		wanted = slices.DeleteFunc(wanted, func(kind string) bool { return kind == kindNames["int"] || kind == kindNames["float"] })
	}
	slices.Sort(wanted)
	return "is " + kindNames[given] + ", but must be " + strings.Join(slices.Compact(wanted), " or ") + asIn(m.path)
}

func plainBound(cause string) string {
	match := outOfBound.FindStringSubmatch(cause)
	if match == nil {
		return cause
	}
	relation := map[string]string{"<": "below", "<=": "at most", ">": "above", ">=": "at least"}[match[2]]
	return "invalid value " + match[1] + "; it must be " + relation + " " + match[3]
}
