package quality

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/lib/charset"
	"assay/internal/request"
)

func callItem(t interface{ Fatal(...any) }, properties, accepted string) Item {
	tools, err := readTools(`[{"name": "a.f", "parameters": {"type": "dict", "properties": ` + properties + `}}, {"name": "g"}]`)
	if err != nil {
		t.Fatal(err)
	}
	return Item{Expected: []string{accepted}, Settings: &request.Settings{Tools: tools}}
}

func replyWith(item Item, calls ...request.Call) Answer {
	text, _ := json.Marshal(calls)
	return Answer{Item: item, Calls: string(text)}
}

func callOfF(arguments string) request.Call { return request.Call{Name: "a_f", Arguments: arguments} }

func TestAParameterIsHeldAgainstItsAcceptedValues(t *testing.T) {
	for _, c := range []struct{ schema, values, right, wrong string }{
		{`"integer"`, `[5, 7]`, `5|7`, `6|5.0|"5"|null|[5]`},
		{`"integer"`, `[1]`, `1`, `true`},
		{`"float"`, `[5.0, 0.1]`, `5|5.00|5e0|0.10`, `5.01|"5.0"`},
		{`"boolean"`, `["", true]`, `true`, `false|1|"true"|""`},
		{`"string"`, `["April 1, 2024", "it's"]`, `"april 1 2024"|"APRIL-1/2024"|"it\"s"`, `"April 2, 2024"|"1 April 2024"|""`},
		{`"any"`, `["x"]`, `"X"`, `1`},
		{`"array", "items": {"type": "string"}`, `[["New York", "LA"]]`, `["new york", "la"]`, `["LA", "New York"]|["New York"]|[]|"New York"`},
		{`"array", "items": {"type": "string"}`, `[["a"], ""]`, `["a"]|[]`, `["b"]`},
		{`"tuple", "items": {"type": "float"}`, `[[1.0, 2.5]]`, `[1.0, 2.50]`, `[1, 2.5]|[2.5, 1.0]`},
		{`"array", "items": {"type": "integer"}`, `["my_data"]`, `"my_data"`, `"mydata"|[1]`},
		{`"dict"`, `[{"k": ["A b"], "n": [1, ""]}]`, `{"k": "ab"}|{"n": 1, "k": "A b"}`, `{"n": 1}|{"k": "ab", "n": 2}|{"k": "ab", "z": 1}|{"k": ["A b"]}`},
		{`"array", "items": {"type": "dict"}`, `[[{"k": [1]}, {"k": [2]}]]`, `[{"k": 1}, {"k": 2}]`, `[{"k": 2}, {"k": 1}]|[{"k": 1}]|[1, 2]`},
	} {
		item := callItem(t, `{"p": {"type": `+c.schema+`}}`, `[{"a.f": {"p": `+c.values+`}}]`)
		for want, values := range map[bool]string{true: c.right, false: c.wrong} {
			for value := range strings.SplitSeq(values, "|") {
				if makesCalls(replyWith(item, callOfF(`{"p": `+value+`}`))) != want {
					t.Errorf("%s of type %s against %s: want %v", value, c.schema, c.values, want)
				}
			}
		}
	}
}

func TestAReplyMakesJustTheAcceptedCalls(t *testing.T) {
	const properties = `{"x": {"type": "integer"}, "y": {"type": "integer"}, "z": {"type": "integer"}}, "required": ["x"]`
	item, g := callItem(t, properties, `[{"a.f": {"x": [1, ""], "y": [2, ""]}}, {"g": {}}]`), request.Call{Name: "g"}
	for name, c := range map[string]struct {
		calls []request.Call
		want  bool
	}{
		"in order":          {[]request.Call{callOfF(`{"x": 1, "y": 2}`), g}, true},
		"in another order":  {[]request.Call{g, callOfF(`{"x": 1}`)}, true},
		"none":              {nil, false},
		"one too few":       {[]request.Call{g}, false},
		"one twice":         {[]request.Call{g, g}, false},
		"one too many":      {[]request.Call{g, callOfF(`{"x": 1}`), g}, false},
		"a name not sent":   {[]request.Call{g, {Name: "a.f", Arguments: `{"x": 1}`}}, false},
		"required left out": {[]request.Call{g, callOfF(`{"y": 2}`)}, false},
		"not accepted":      {[]request.Call{g, callOfF(`{"x": 1, "z": 3}`)}, false},
		"cut short":         {[]request.Call{g, callOfF(`{"x": 1`)}, false},
		"trailing text":     {[]request.Call{g, callOfF(`{"x": 1}}`)}, false},
		"null arguments":    {[]request.Call{{Name: "g", Arguments: "null"}, callOfF(`{"x": 1}`)}, false},
	} {
		if makesCalls(replyWith(item, c.calls...)) != c.want {
			t.Errorf("%s: want %v", name, c.want)
		}
	}
}

// Only one pairing works, which taking the first fit misses for most orders.
func TestTheOrderOfParallelCallsNeverMatters(t *testing.T) {
	item := callItem(t, `{"x": {"type": "integer"}}`, `[{"a.f": {"x": [1, 2, 3]}}, {"a.f": {"x": [1, 2]}}, {"a.f": {"x": [1]}}]`)
	rapid.Check(t, func(t *rapid.T) {
		xs := rapid.SliceOfN(rapid.SampledFrom([]string{"1", "2", "3"}), 3, 3).Draw(t, "xs")
		var calls []request.Call
		for _, x := range xs {
			calls = append(calls, callOfF(`{"x": `+x+`}`))
		}
		slices.Sort(xs)
		if want := xs[0] == "1" && xs[1] <= "2"; makesCalls(replyWith(item, calls...)) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func TestToolsAreSentWithJSONSchemasTypes(t *testing.T) {
	tools, err := readTools(`[{"type": "function", "function": {"name": "math.sum é", "parameters": {"type": "dict", "properties": {
		"type": {"type": "any", "default": {"type": "dict"}, "enum": ["float"]},
		"at": {"items": {"anyOf": [{"type": "float"}, {"type": ["string", "null"]}]}, "type": "tuple"}}}}}]`)
	const want = `{"type":"object","properties":{"type":{"type":"string","default":{"type":"dict"},"enum":["float"]},` +
		`"at":{"items":{"anyOf":[{"type":"number"},{"type":["string","null"]}]},"type":"array"}}}`
	if err != nil || tools[0].Name != "math_sum__" || string(tools[0].Parameters) != want {
		t.Errorf("got %+v, %v", tools, err)
	}
}

func writeRows(t *testing.T, name string, rows ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(strings.Join(rows, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestQuestionsThatCannotBeScoredAreNamed(t *testing.T) {
	const (
		tool   = `[{"name": "f", "parameters": {"properties": {"x": {"type": "integer"}, "o": {"type": "dict"}}, "required": ["x"]}}]`
		turn   = `[{"role": "user", "content": "Go."}]`
		answer = `[{"f": {"x": [1]}}]`
	)
	question := func(id, turns, tools string) string {
		return `{"id": "` + id + `", "question": [` + turns + `], "function": ` + tools + `}`
	}
	good := question("b", turn, tool)
	for want, c := range map[string]struct{ question, answer string }{
		`q.jsonl:2: id "c" has no answer in`:       {question("c", turn, tool), answer},
		"is also that of the question at":          {question("a", turn, tool), answer},
		"has several turns":                        {question("b", turn+","+turn, tool), answer},
		"has no value":                             {question("b", turn, `[]`), answer},
		"tool 2 would be named a_b":                {question("b", turn, `[{"name": "a.b"}, {"name": "a_b"}]`), answer},
		`has the type "HashMap"`:                   {question("b", turn, `[{"name": "f", "parameters": {"type": "HashMap"}}]`), answer},
		"a.jsonl:2, that is not a list of":         {good, `[{"f": {"x": 1}}]`},
		"is not a list of accepted calls":          {good, `[]`},
		"not among the question's tools":           {good, `[{"h": {"x": [1]}}]`},
		`no value for "x", which the tool require`: {good, `[{"f": {}}]`},
		`"y", which the tool does not have`:        {good, `[{"f": {"x": [1], "y": [1]}}]`},
		"whose members are not lists":              {good, `[{"f": {"x": [1], "o": [{"k": 1}]}}]`},
		`a.jsonl:3: id "b" has an answer already`:  {good, answer + "}\n" + `{"id": "b", "ground_truth": []`},
	} {
		answers, err := ReadAnswers(writeRows(t, "a.jsonl", `{"id": "a", "ground_truth": `+answer+`}`, `{"id": "b", "ground_truth": `+c.answer+`}`), charset.Encoding{})
		if err == nil {
			_, err = Read(writeRows(t, "q.jsonl", question("a", turn, tool), c.question), Options{Scorer: "toolCall", Answers: answers})
		}
		wantError(t, err, want)
		wantError(t, err, ".jsonl:")
	}
}

func FuzzTools(f *testing.F) {
	f.Add(`[{"name": "a.f", "parameters": {"type": "dict", "properties": {"x": {"type": "array", "items": {"type": "dict"}}}, "required": ["x"]}}]`,
		`[{"a.f": {"x": [[{"k": [1, ""]}], ""]}}]`, `{"x": [{"k": 1}]}`)
	f.Fuzz(func(t *testing.T, text, accepted, arguments string) {
		tools, _ := readTools(text)
		for _, tool := range tools {
			if tool.Parameters != nil && !json.Valid(tool.Parameters) {
				t.Errorf("the parameters became %s", tool.Parameters)
			}
		}
		item := Item{Expected: []string{accepted}, Settings: &request.Settings{Tools: tools}}
		if makesCalls(replyWith(item, callOfF(arguments))) && checkCalls(item) != nil {
			t.Error("a question that is refused can be answered")
		}
	})
}
