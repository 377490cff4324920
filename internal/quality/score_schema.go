package quality

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"assay/internal/lib/tabular"
)

// schemaBase is the address of a row's schema. Nothing can be loaded from beside it.
const schemaBase = "row:///"

// constraints are the keywords of which a schema needs one. Any other object, such as an example of a reply, would pass every reply.
var constraints = []string{"type", "properties", "required", "items", "prefixItems", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not", "if"}

// compileSchema has errors that continue a sentence about the item's expected answer.
func compileSchema(item Item) (*jsonschema.Schema, error) {
	var document map[string]any
	if len(item.Expected) != 1 || !decodeJSON(item.Expected[0], &document) || hasVastNumber(document) ||
		!slices.ContainsFunc(constraints, func(keyword string) bool { return document[keyword] != nil }) {
		return nil, errors.New(`is not a JSON Schema; write it as {"type": "object", "properties": {...}}`)
	}
	compiler := jsonschema.NewCompiler()
	// The default loader reads files. This one knows no scheme, and the drafts' own schemas are built in.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	if err := compiler.AddResource(schemaBase, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaBase)
	if outside, is := errors.AsType[*jsonschema.LoadURLError](err); is {
		return nil, fmt.Errorf("refers to %s, which is outside it and is never read; copy that into its $defs", tabular.Excerpt(strings.TrimPrefix(outside.URL, schemaBase)))
	}
	if invalid, is := errors.AsType[*jsonschema.SchemaValidationError](err); is {
		err = invalid.Err
		for fault, _ := errors.AsType[*jsonschema.ValidationError](err); fault != nil && len(fault.Causes) > 0; {
			fault = fault.Causes[0]
			err = fault
		}
	}
	if err != nil {
		return nil, fmt.Errorf("is not a valid JSON Schema (%q); correct it", strings.ReplaceAll(err.Error(), schemaBase, ""))
	}
	return schema, nil
}

func checkSchema(item Item) error {
	schema, err := compileSchema(item)
	if err != nil {
		return err
	}
	if fault, is := errors.AsType[*jsonschema.ValidationError](schema.Validate(map[string]any{})); is && isCircular(fault) {
		return errors.New("has a $ref that leads only back to itself; correct it")
	}
	return nil
}

func isCircular(fault *jsonschema.ValidationError) bool {
	_, circular := fault.ErrorKind.(*kind.RefCycle)
	return circular || slices.ContainsFunc(fault.Causes, isCircular)
}

func meetsSchema(a Answer) bool {
	schema, err := compileSchema(a.Item)
	value, found := findJSON(withoutReasoning(a.Output))
	return err == nil && found && !hasVastNumber(value) && schema.Validate(value) == nil
}

// hasVastNumber finds one such as 1e9999999, which the validator's exact arithmetic cannot hold.
func hasVastNumber(v any) bool {
	switch v := v.(type) {
	case json.Number:
		return rational(string(v)) == nil
	case []any:
		return slices.ContainsFunc(v, hasVastNumber)
	case map[string]any:
		return hasVastNumber(slices.Collect(maps.Values(v)))
	}
	return false
}
