package sim

import (
	"encoding/json"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/encoding/jsonschema"
)

// checkValid asks CUE's implementation of JSON Schema.
func checkValid(t *testing.T, schema string, values ...string) {
	t.Helper()
	ctx := cuecontext.New()
	file, err := jsonschema.Extract(ctx.CompileString(schema), &jsonschema.Config{})
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	want := ctx.BuildFile(file)
	for _, value := range values {
		if err := want.Unify(ctx.CompileString(value)).Validate(cue.Concrete(true)); err != nil || !json.Valid([]byte(value)) {
			t.Errorf("%s is not valid for %s: %v", value, schema, err)
		}
	}
}

var schemas = []string{
	weather,
	`{}`,
	`{"type":"object","required":["a b\"c"],"additionalProperties":{"type":"boolean"}}`,
	`{"enum":["x y",2,null,{"a": [ ]}]}`,
	`{"const":"only"}`,
	`{"type":["null","string"]}`,
	`{"type":"integer","exclusiveMinimum":1000,"exclusiveMaximum":1020,"multipleOf":7}`,
	`{"type":"integer","maximum":-500.5}`,
	`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`,
	`{"type":"number","minimum":0.2,"maximum":0.9,"multipleOf":0.25}`,
	`{"type":"string","minLength":20}`,
	`{"type":"string","minLength":2,"maxLength":3}`,
	`{"type":"string","format":"date-time"}`,
	`{"type":"string","pattern":"^(AB|C)-\\d{3}[^a-z]+x?$","minLength":9}`,
	`{"type":"array","items":{"enum":[1,2,3]},"minItems":3,"uniqueItems":true}`,
	`{"type":"array","items":{"type":"string"},"maxItems":0}`,
	`{"type":"array","prefixItems":[{"type":"boolean"},{"type":"string"}],"minItems":2}`,
	`{"allOf":[{"properties":{"a":{"type":"integer"}},"required":["a"]},{"properties":{"a":{"minimum":500}},"required":["b"]}]}`,
	`{"properties":{"a":{"not":{"type":"string"}},"b":{"anyOf":[false,{"type":"integer"}]}},"required":["b"]}`,
	`{"$ref":"#/$defs/node","$defs":{"node":{"type":"object","required":["name","kids"],
		"properties":{"name":{"type":"string"},"kids":{"type":"array","items":{"$ref":"#/$defs/node"}}}}}}`,
}

func TestRepliesMeetTheirSchemaAtAnyLength(t *testing.T) {
	for _, schema := range schemas {
		var texts []string
		for seed := range 10 {
			value, err := instance(schema, uint64(seed))
			if err != nil {
				t.Fatalf("%s: %v", schema, err)
			}
			natural, forced := &reply{}, &reply{}
			natural.sayJSON(value, 100, false)
			forced.sayJSON(value, natural.tokens+seed, true)
			equal(t, schema, forced.tokens, natural.tokens+seed)
			texts = append(texts, natural.text(), forced.text())
		}
		checkValid(t, schema, texts...)
	}
}

func TestSchemasThatCannotBeMet(t *testing.T) {
	for schema, want := range map[string]string{
		`{"properties":{"a":{"if":{}}},"required":["a"]}`:    `a: it uses "if"`,
		`{"properties":{"a":{"$ref":"#"}},"required":["a"]}`: "must hold itself",
		`{"$ref":"other.json"}`:                              "points to nothing",
		`{"type":"integer","minimum":0.1,"maximum":0.9}`:     "no number",
		`{"type":"string","minLength":3,"maxLength":2}`:      "no string",
		`{"type":"string","minLength":1e18}`:                 "too large",
		`{"type":"array","minItems":1e18}`:                   "too large",
		`{"type":"text"}`:                                    "not a type",
		`{"allOf":[{"type":"null"},{"type":"string"}]}`:      "two different",
	} {
		if value, err := instance(schema, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.80s and %v, want %q", schema, value, err, want)
		}
	}
}

func FuzzInstance(f *testing.F) {
	for _, schema := range schemas {
		f.Add(schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if !json.Valid([]byte(schema)) {
			return
		}
		if value, err := instance(schema, 1); err == nil {
			r := &reply{}
			if r.sayJSON(value, len(value)+1, true); !json.Valid([]byte(r.text())) {
				t.Errorf("not JSON: %s", r.text())
			}
		}
	})
}
