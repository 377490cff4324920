package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/request"
)

// readTools reads a list of functions in the form of OpenAI's chat or Responses, Anthropic's Messages or OpenTelemetry.
func readTools(list gjson.Result) ([]request.Tool, error) {
	if list.Type != gjson.Null && !list.IsArray() {
		return nil, errors.New(`is not a list of tools; write it as [{"type": "function", "function": {"name": "..."}}]`)
	}
	var tools []request.Tool
	for i, item := range list.Array() {
		kind := item.Get("type").Str
		// Anthropic calls a function "custom". OpenAI's tool of that type takes free text, and has no schema.
		if kind != "" && kind != "function" && (kind != "custom" || !item.Get("input_schema").Exists()) {
			return nil, fmt.Errorf("cannot be sent: tool %d is of the type %s, and only functions can; remove it", i+1, tabular.Excerpt(kind))
		}
		if inner := item.Get("function"); inner.IsObject() {
			item = inner
		}
		schema := member(item, "parameters", "input_schema")
		tool := request.Tool{
			Name: strings.Clone(item.Get("name").Str), Description: strings.Clone(item.Get("description").Str),
			Parameters: compact(schema), Strict: flag(item.Get("strict")),
		}
		switch {
		case tool.Name == "":
			return nil, fmt.Errorf("cannot be sent: tool %d has no name; give it one", i+1)
		case schema.Exists() && !schema.IsObject():
			return nil, fmt.Errorf("cannot be sent: the parameters of tool %d are not an object; write them as a JSON Schema", i+1)
		}
		tools = append(tools, tool)
	}
	return tools, nil
}

// compact keeps the order of keys, which a prompt and a grammar both follow. It is nil for a null.
func compact(v gjson.Result) json.RawMessage {
	var out bytes.Buffer
	if v.Type == gjson.Null || json.Compact(&out, []byte(v.Raw)) != nil {
		return nil
	}
	return out.Bytes()
}

func flag(v gjson.Result) *bool {
	if !v.IsBool() {
		return nil
	}
	return new(v.Bool())
}
