package cue

import (
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"

	"assay/internal/lib/secret"
)

var (
	badDuration = regexp.MustCompile(`invalid value (".*?") \(does not satisfy time\.Duration\)|values (\S+) and time\.Duration|values time\.Duration\S* and (\S+)`)
	movingRef   = regexp.MustCompile(`invalid value (".*?") \(out of bound !~"\(\?i\)\^\(latest`)
	twoStrings  = regexp.MustCompile(`^conflicting values ("[^"]*") and ("[^"]*")$`)
)

// reword says what to do about the mistakes that people make most; CUE's own words serve for the rest.
func (e *loader) reword(m *mistake) string {
	all := strings.Join(m.causes, "; ")
	if strings.Contains(all, "field is required but not present") {
		return "this field is required" + withExample(m.path)
	}
	if strings.Contains(all, "time.Duration") && len(m.path) > 0 {
		const advice = `; write one such as "500ms", "2s" or "1h30m"`
		if kind := e.written().LookupPath(toPath(m.path...)).Kind(); kind == cue.StructKind || kind == cue.ListKind {
			return "is " + kindNames[kind.String()] + ", but must be one fixed duration" + advice
		}
		if match := badDuration.FindStringSubmatch(all); match != nil {
			return withoutSecrets(m.path, strings.Join(match[1:], "")) + " is not a duration" + advice
		}
	}
	if text := e.wrongKind(m); text != "" && m.path[len(m.path)-1] != "power" {
		return text
	}
	return e.rewordQuoting(m, all)
}

// rewordQuoting may repeat what the user wrote. Only that is cleared of secrets, and never the advice around it.
func (e *loader) rewordQuoting(m *mistake, all string) string {
	if match := movingRef.FindStringSubmatch(all); match != nil {
		return withoutSecrets(m.path, match[1]) + " moves, so the result could not be reproduced; pin the revision to a commit or a tag"
	}
	if len(m.path) > 0 && m.path[len(m.path)-1] == "power" && strings.Contains(all, "mismatched types") {
		return "must name a meter, with command or log; a TDP or supply rating is a limit, not what the system drew"
	}
	if strings.Contains(all, "field not allowed") {
		return e.unknownField(m.path)
	}
	if match := unknownTag.FindStringSubmatch(all); match != nil {
		name := match[1] + match[2]
		return "-t " + name + ": no field is marked @tag(" + name + ")"
	}
	if strings.Contains(all, "incompatible list lengths (0 and 1)") {
		return "must not be empty"
	}
	if strings.Contains(all, `out of bound =~"^[A-Za-z0-9][A-Za-z0-9_.-]*$"`) {
		return badName
	}
	if given, choices := notAChoice(m.causes); given != "" {
		// CUE leaves some branches of a generated disjunction out of its errors.
		if m.path[len(m.path)-1] == "engine" {
			choices = labels(e.unified().LookupPath(toPath("engines")))
		} else if m.path[0] == "baseline" {
			choices = labels(e.written().LookupPath(toPath("matrix", m.path[len(m.path)-1])))
		}
		slices.Sort(choices)
		return withoutSecrets(m.path, given) + " is not one of " + strings.Join(choices, ", ")
	}
	// A value that breaks a bound also differs from the field's default, which is no news.
	bounds := slices.DeleteFunc(slices.Clone(m.causes), func(c string) bool { return !strings.HasPrefix(c, "invalid value") })
	if len(bounds) > 0 {
		return withoutSecrets(m.path, plainBound(strings.Join(bounds, "; ")))
	}
	return withoutSecrets(m.path, all)
}

// notAChoice recognises one string held against each of several, and lists those.
func notAChoice(causes []string) (given string, choices []string) {
	count := map[string]int{}
	for _, cause := range causes {
		match := twoStrings.FindStringSubmatch(cause)
		if match == nil {
			return "", nil
		}
		count[match[1]]++
		count[match[2]]++
	}
	for value, n := range count {
		if n == len(causes) && n > 1 {
			given = value
		} else {
			choices = append(choices, strings.Trim(value, `"`))
		}
	}
	return given, choices
}

func (e *loader) unknownField(path []string) string {
	if len(path) == 2 && path[0] == "cells" {
		return "no such cell; a cell's name is model/precision/serving/hardware/workload"
	}
	if len(path) == 0 || !e.unified().Exists() {
		return "unknown field"
	}
	// The user's side is in error, so the schema alone is asked what belongs here.
	schema := cuecontext.New().CompileString(definitions())
	parent := schema.LookupPath(cue.ParsePath("#Experiment"))
	for i, label := range path[:len(path)-1] {
		if i == 1 && path[0] == "cells" {
			parent = schema.LookupPath(cue.ParsePath("#Cell"))
			continue
		}
		for _, selector := range []cue.Selector{cue.Str(label), cue.Str(label).Required(), cue.Str(label).Optional()} {
			if next := parent.LookupPath(cue.MakePath(selector)); next.Exists() || selector.ConstraintType() == cue.OptionalConstraint {
				parent = next
				break
			}
		}
	}
	if !validName.MatchString(path[len(path)-1]) {
		return badName
	}
	known := labels(parent, cue.Optional(true))
	if len(known) == 0 {
		return "unknown field; `assay schema` lists the fields"
	}
	slices.Sort(known)
	return "unknown field; the fields here are " + strings.Join(known, ", ")
}

const badName = "not a valid name here; a name has letters, digits, '_', '.' and '-', and starts with a letter or digit"

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b[0-9]{6,}\b`)

// withoutSecrets hides the values that CUE quotes from a field which may hold a credential.
func withoutSecrets(path []string, cause string) string {
	risky := func(label string) bool {
		return slices.Contains([]string{"url", "replicaUrls", "env", "command", "wrap"}, label) || secret.Sensitive(label)
	}
	if slices.ContainsFunc(path, risky) || strings.ContainsAny(cause, "{[") {
		return quoted.ReplaceAllString(cause, `"…"`)
	}
	return cause
}

var (
	mismatched = regexp.MustCompile(`\(mismatched types (\w+) and (\w+)\)$`)
	outOfBound = regexp.MustCompile(`^invalid value (\S+) \(out of bound (<=|>=|<|>)([0-9.-]+)\)$`)
	unknownTag = regexp.MustCompile(`^(?:no tag for "(.*)"|tag "(.*)" not used in any file)$`)
)

var kindNames = map[string]string{
	"string": "text in double quotes", "bytes": "text in single quotes", "int": "a whole number", "float": "a decimal",
	"number": "a number", "bool": "true or false", "list": "a list", "struct": "fields in braces", "null": "null",
}

// examples show the fields whose shape a newcomer cannot guess, by their own name or by their parent's and theirs.
var examples = map[string]string{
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
	"router":           `router: name: "sglang-router"`,
	"roles":            `roles: {prefill: replicas: 1, decode: replicas: 3}`,
	"price":            `price: perHour: 2.99`,
	"sweep":            `sweep: [1, 2, 4]`,
	"stages.sweep":     `sweep: maxLoad: 64`,
	"synthetic":        `synthetic: {input: 256, output: 64}`,
}

func withExample(path []string) string {
	for n := min(len(path), 2); n > 0; n-- {
		if sample := examples[strings.Join(path[len(path)-n:], ".")]; sample != "" {
			return ", as in " + sample
		}
	}
	return ""
}

// wrongKind names the kinds that a field takes, where CUE would print its whole definition. It quotes no value.
func (e *loader) wrongKind(m *mistake) string {
	if len(m.path) == 0 || !e.written().Exists() {
		return ""
	}
	// A field that the user's own lines disagree about is best told in CUE's words, with both positions.
	value := e.written().LookupPath(toPath(m.path...))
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
	return "is " + kindNames[given] + ", but must be " + strings.Join(slices.Compact(wanted), " or ") + withExample(m.path)
}

func plainBound(cause string) string {
	match := outOfBound.FindStringSubmatch(cause)
	if match == nil {
		return cause
	}
	relation := map[string]string{"<": "below", "<=": "at most", ">": "above", ">=": "at least"}[match[2]]
	return "invalid value " + match[1] + "; it must be " + relation + " " + match[3]
}
