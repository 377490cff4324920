package quality

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestSchemaScorer(t *testing.T) {
	const schema = `{"type": "object", "required": ["n"], "additionalProperties": false, "$defs": {"count": {"type": "integer", "minimum": 1}},
		"properties": {"n": {"$ref": "#/$defs/count"}, "on": {"type": "string", "format": "date"}}}`
	score := scorer(t, "schema", "")
	for output, want := range map[string]float64{
		`{"n": 2}`: 1, `{"n": 2.0, "on": "2024-02-29"}`: 1, "<think>{}</think>\n```json\n{\"n\": 1}\n```": 1,
		``: 0, `{}`: 0, `{"n": 0}`: 0, `{"n": "2"}`: 0, `{"n": 2, "m": 1}`: 0, `{"n": 2`: 0, `Here: {"n": 2}`: 0,
		`{"n": 2, "on": "2023-02-29"}`: 0, `{"n": 1e999999999}`: 0,
	} {
		if got := score(output, []string{schema}); got != want {
			t.Errorf("%q scores %v, want %v", output, got, want)
		}
	}
}

func TestSchemasThatCannotBeUsedAreNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	local := writeRows(t, "other.json", `{"type": "object"}`)
	for schema, want := range map[string]string{
		`{"$ref": "` + server.URL + `/s.json"}`:                      "is never read",
		`{"$schema": "` + server.URL + `/s.json", "type": "object"}`: "is never read",
		`{"$ref": "file://` + local + `"}`:                           "is never read",
		`{"$ref": "` + local + `"}`:                                  "is never read",
		`{"$ref": "other.json"}`:                                     `refers to "other.json"`,
		`{"$ref": "#/$defs/absent"}`:                                 "is not a valid JSON Schema",
		`{"$ref": "#"}`:                                              "leads only back to itself",
		`{"properties": {"n": {"type": "int"}}}`:                     "/properties/n/type",
		`{"type": "string", "pattern": "(?=a)"}`:                     "is not a valid JSON Schema",
		`{"name": "order", "schema": {"type": "object"}}`:            "is not a JSON Schema",
		`null`: "has no value",
	} {
		_, err := Read(writeRows(t, "q.jsonl", `{"prompt": "a", "schema": {"type": "object"}}`, `{"prompt": "b", "schema": `+schema+`}`), Options{Scorer: "schema"})
		wantError(t, err, want)
		wantError(t, err, "q.jsonl:2: ")
	}
}

func TestASchemaIsSentUnlessItIsKeptBack(t *testing.T) {
	path := writeRows(t, "q.csv", "prompt,json_schema", `a,"{""type"": ""object""}"`)
	sent, err := Read(path, Options{Scorer: "schema"})
	if err != nil || string(sent.Items[0].Settings.Format.Schema) != `{"type":"object"}` || len(sent.Notes) > 0 {
		t.Errorf("got %+v, %v", sent, err)
	}
	if kept, err := Read(path, Options{Scorer: "schema", KeepSchemaBack: true}); err != nil || kept.Items[0].Settings != nil {
		t.Errorf("got %+v, %v", kept, err)
	}
}
