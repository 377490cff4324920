package quality

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/request"
)

// OpenAI and Anthropic both take a tool's name of up to 64 of the other characters.
var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolName is the name under which a tool is sent.
func toolName(written string) string {
	name := notInName.ReplaceAllString(written, "_")
	return name[:min(len(name), 64)]
}

// readTools takes functions as BFCL, OpenAI or Anthropic writes them. Its errors continue a sentence about the text.
func readTools(text string) ([]request.Tool, error) {
	list := gjson.Parse(text)
	if !gjson.Valid(text) || list.Type != gjson.JSON {
		return nil, errors.New(`is not a list of tools; write it as [{"name": "...", "parameters": {...}}]`)
	}
	var tools []request.Tool
	for i, v := range list.Array() {
		if inner := v.Get("function"); inner.IsObject() {
			v = inner
		}
		tool := request.Tool{Name: toolName(v.Get("name").Str), Description: v.Get("description").Str}
		if strict := v.Get("strict"); strict.IsBool() {
			tool.Strict = new(strict.Bool())
		}
		schema := v.Get("parameters")
		if schema.Type == gjson.Null {
			schema = v.Get("input_schema")
		}
		var err error
		switch {
		case tool.Name == "":
			err = errors.New("has no name; give it one")
		case slices.ContainsFunc(tools, func(t request.Tool) bool { return t.Name == tool.Name }):
			err = fmt.Errorf("would be named %s, as an earlier one is; rename it", tool.Name)
		case schema.IsObject():
			var converted string
			converted, err = withJSONTypes(schema)
			tool.Parameters = compact(converted)
		case schema.Type != gjson.Null:
			err = errors.New("has parameters that are not an object; write them as a JSON Schema")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot be sent: tool %d %w", i+1, err)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// jsonTypes has JSON Schema's own types, and BFCL's as BFCL sends them.
var jsonTypes = map[string]string{
	"object": "object", "array": "array", "string": "string", "number": "number", "integer": "integer", "boolean": "boolean", "null": "null",
	"dict": "object", "tuple": "array", "float": "number", "any": "string",
}

// withJSONTypes rewrites a schema, or a list of them. It keeps the order of keys, which a prompt and a grammar both follow.
func withJSONTypes(schema gjson.Result) (string, error) {
	return rewrite(schema, func(key string, v gjson.Result) (string, error) {
		switch key {
		case "type":
			if name, known := jsonTypes[v.Str]; known {
				return `"` + name + `"`, nil
			} else if !v.IsArray() {
				return "", fmt.Errorf("has the type %s, which is neither JSON Schema's nor one of BFCL's Python types; correct it", tabular.Excerpt(v.String()))
			}
		case "properties", "$defs", "definitions":
			return rewrite(v, func(_ string, inner gjson.Result) (string, error) { return withJSONTypes(inner) })
		case "", "items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf":
			return withJSONTypes(v)
		}
		return v.Raw, nil
	})
}

// rewrite replaces each value of an object or a list. A list's keys are "".
func rewrite(v gjson.Result, change func(key string, value gjson.Result) (string, error)) (string, error) {
	if v.Type != gjson.JSON {
		return v.Raw, nil
	}
	var members []string
	for key, value := range v.ForEach {
		text, err := change(key.Str, value)
		if err != nil {
			return "", err
		}
		if v.IsObject() {
			text = key.Raw + ":" + text
		}
		members = append(members, text)
	}
	if v.IsObject() {
		return "{" + strings.Join(members, ",") + "}", nil
	}
	return "[" + strings.Join(members, ",") + "]", nil
}

// compact leaves a text that is not JSON as it is.
func compact(text string) []byte {
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) != nil {
		return []byte(text)
	}
	return out.Bytes()
}
