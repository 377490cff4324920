package quality

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func scorer(t testing.TB, name, pattern string) func(output string, expected []string) float64 {
	t.Helper()
	s, err := NewScorer(name, 1, pattern)
	if err != nil {
		t.Fatal(err)
	}
	return func(output string, expected []string) float64 {
		return s(Answer{Item: Item{Expected: expected}, Output: output})
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestNumber(t *testing.T) {
	score := scorer(t, "number", "")
	for output, want := range map[string]string{
		"3 + 4 = 7\n#### 18\nThat took 2 steps.":            "18",
		"#### 1. Add them\n3 + 4 = 7":                       "7",
		"#### Step 2\nSo she has 9.":                        "9",
		`So $\boxed{1{,}250}$ in 3 days`:                    "1250",
		`\boxed{\text{\$}12.50} for 2`:                      "12.5",
		`\boxed{-\frac{3}{4}}`:                              "-0.75",
		"The answer is 18.00, after 3 days.":                "18",
		"The answer is 18. She needs 3 days.":               "18",
		"The answer is 5. No, the answer is 6.":             "6",
		"The answer is 1,000 + 4 = 1,004 eggs in 2 boxes.":  "1004",
		"The answer is 18 (9 * 2 = 18).":                    "18",
		"The answer is 18 because 20 - 18 = 2.":             "18",
		"**Final answer:** After 3 days she has $18.":       "18",
		"**Answer:**\nShe has **18** left after 3 days.":    "18",
		"Answer:\n1. Add 3 and 4.\n2. That makes 7.":        "7",
		"Answer: She starts with 16 eggs. So 18 are left.":  "18",
		"To get the answer, add 3 and 4.\nThat is 7":        "7",
		"It costs $1,234,567.50.":                           "1234567.5",
		"She lost -$5":                                      "-5",
		"She lost $-5":                                      "-5",
		"It is −5 °C":                                       "-5",
		"Between 5-10":                                      "10",
		"Between $5–$10":                                    "10",
		"a 12-hour day":                                     "12",
		"The values 1,2,3":                                  "3",
		"An area of 18 m^2 of CO2":                          "18",
		"About .5":                                          "0.5",
		"It is...18":                                        "18",
		"010/4":                                             "2.5",
		"25%":                                               "25",
		"1000000":                                           "1e+06",
		"<think>The answer is 3.</think>It comes to 4 now.": "4",
	} {
		if score(output, []string{want}) != 1 {
			t.Errorf("%q: read %v, want %s", output, finalNumber(output), want)
		}
	}
	for output, expected := range map[string]string{
		"": "0", "none": "none", "180": "18", "-18": "18", "18.5": "18", "1/0": "1", "<think>so 4": "4",
		"9007199254740993": "9007199254740992",
	} {
		if score(output, []string{expected}) != 0 {
			t.Errorf("%q scored against %s", output, expected)
		}
	}
}

func TestAnyIntegerIsReadBack(t *testing.T) {
	score := scorer(t, "number", "")
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(-1e15, 1e15).Draw(t, "n")
		form := rapid.SampledFrom([]string{"%d", "2 ways: %d.", "#### %d", `\boxed{%d} or 7`, "Answer: $%d.00 for 3"}).Draw(t, "form")
		output := fmt.Sprintf(form, n)
		if score(output, []string{fmt.Sprint(n)}) != 1 || score(output, []string{fmt.Sprint(n + 1)}) != 0 {
			t.Fatalf("%q was read as %v", output, finalNumber(output))
		}
	})
}

func TestChoice(t *testing.T) {
	for output, want := range map[string]string{
		"B": "B", "b": "B", "(B)": "B", "B.": "B", "**B**": "B", "B) 12 May": "B", "B. A cat": "B", "A": "A",
		"The answer is B":                         "B",
		"The answer is: **(c)** 12 May":           "C",
		"The answer is A because B is too late.":  "A",
		"The answer is A.":                        "A",
		"Answer: A careful reading gives (C).":    "C",
		"A week later is 9 May, so I choose D.":   "D",
		"(A) is wrong. The correct option is (D)": "D",
		`$\boxed{\text{E}}$`:                      "E",
		`{"answer": "C"}`:                         "C",
		"Answer: B\nNo, the answer is C":          "C",
		"A. one\nB. two\nC. three":                "",
		"(A) one (B) two (C) three":               "",
		"The answer is A or B.":                   "",
		"The answer is a date in May":             "",
		"A dog. I think so":                       "",
		"Either (A) or (B)":                       "",
		"Both":                                    "",
	} {
		if got := chosenLetter(output); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

// The values are those of the rouge-score package, 0.1.2, without stemming.
func TestRougeL(t *testing.T) {
	score := scorer(t, "rougeL", "")
	for _, c := range []struct {
		expected, output string
		want             float64
	}{
		{"the ferry leaves at nine from the north pier", "A ferry leaves the north pier at nine.", 0.5882352941176471},
		{"It's 3.5 km, isn't it?", "it is 3.5km, is it not", 0.39999999999999997},
		{"Café prices rose in Zürich", "cafe prices in Zurich rose", 0.3636363636363636},
		{"a b a b a", "b a b b a a", 0.7272727272727272},
		{"running dogs", "run dog", 0},
	} {
		if got := score(c.output, []string{c.expected}); math.Abs(got-c.want) > 1e-15 {
			t.Errorf("%q: got %v, want %v", c.output, got, c.want)
		}
	}
}

func TestOtherScorers(t *testing.T) {
	for _, c := range []struct {
		name, pattern, output, expected string
		want                            float64
	}{
		{"exact", "", " Zoe\u0308\n", "Al|Zoë", 1},
		{"exact", "", "zoë", "Zoë", 0},
		{"exact", "", "", "", 0},
		{"contains", "", "It is NEW\nYork.", "new york", 1},
		{"contains", "", "I know not", "no", 0},
		{"contains", "", "42, 4.5 or 1,4", "4", 0},
		{"contains", "", "42, no, 4.", "4", 1},
		{"contains", "", "首都是北京市", "北京", 1},
		{"choice", "", "The answer is B", "(B)", 1},
		{"choice", "", "The answer is B", "A", 0},
		{"regex", `id=(\d+)`, "id=7 id=8", "7", 1},
		{"regex", `id=(\d+)`, "id=7 id=8", "8", 0},
		{"regex", `\d+`, "id=7", "7", 1},
		{"regex", `^\d+$`, "7\n", "", 1},
		{"regex", `^\d+$`, "seven", "", 0},
		{"regex", "", "a grey cat", "gr[ae]y", 1},
		{"json", "", "Here:\n```json\n{\"b\": [1.0, null], \"a\": \"\\u00e9\"}\n```", `{"a":"é","b":[1,null]}`, 1},
		{"json", "", `[1,2]`, `[2,1]`, 0},
		{"json", "", `{"a":"1"}`, `{"a":1}`, 0},
		{"json", "", `9007199254740993`, `9007199254740992`, 0},
		{"json", "", `{"a":1}`, "", 1},
		{"json", "", `{"a":1} and more`, "", 0},
	} {
		expected := strings.FieldsFunc(c.expected, func(r rune) bool { return r == '|' })
		if got := scorer(t, c.name, c.pattern)(c.output, expected); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestCheck(t *testing.T) {
	for _, c := range []struct{ name, pattern, expected, want string }{
		{"number", "", "many", `cannot score item 3 ("Why?"): the expected answer "many" has no number`},
		{"number", "", "3,5", "not one plain number"},
		{"number", "", `\sqrt{2}`, "not one plain number"},
		{"choice", "", "Paris", "not a letter"},
		{"regex", "", "a(", "not a regular expression"},
		{"regex", "a(", "a", "not a regular expression"},
		{"json", "", "{'a': 1}", "not JSON"},
		{"rougeL", "", "Это 1 ответ", "all that ROUGE counts"},
		{"exact", "", " ", "blank"},
		{"exact", "a", "a", "takes no pattern"},
		{"bleu", "", "a", "not a built-in scorer"},
	} {
		wantError(t, Check(c.name, c.pattern, []Item{{Index: 3, Prompt: "Why?", Expected: []string{c.expected}}}), c.want)
	}
	bare := []Item{{Prompt: "Why?"}}
	wantError(t, Check("regex", "", bare), "no expected answer")
	for name, pattern := range map[string]string{"json": "", "regex": "a", "command": "", "file": ""} {
		if err := Check(name, pattern, bare); err != nil {
			t.Error(err)
		}
	}
}

func FuzzScorers(f *testing.F) {
	f.Add(`The answer is \boxed{-\frac{1}{2}} = 1e5 #### $3`, "1,000.5")
	f.Add("A. x\n(B) or **C**", "(B)")
	f.Add("```json\n{\"a\":[1e999999]}\n```", `{"a":[1]}`)
	f.Fuzz(func(t *testing.T, output, expected string) {
		for _, name := range []string{"exact", "contains", "number", "choice", "regex", "rougeL", "json"} {
			if s := scorer(t, name, "")(output, []string{expected}); !(s == 0 || s == 1 || Graded(name) && s > 0 && s < 1) {
				t.Errorf("%s gave %v", name, s)
			}
			_ = Check(name, "", []Item{{Expected: []string{expected}}})
		}
		_, _ = parseScores([]byte(output), make([]Answer, 2))
	})
}
