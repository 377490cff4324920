package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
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
		schema := jsonpath.First(item, "parameters", "input_schema")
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

// readToolChoice takes the forms of OpenAI's chat and Responses, and of Anthropic's Messages.
func readToolChoice(choice gjson.Result, s *request.Settings) error {
	if one := choice.Get("disable_parallel_tool_use"); one.IsBool() {
		s.ParallelCalls = new(!one.Bool())
	}
	name := jsonpath.First(choice, "function.name", "name").Str
	switch kind := cmp.Or(choice.Str, choice.Get("type").Str); {
	case kind == "auto" || kind == "none" || kind == "required":
		s.ToolChoice = strings.Clone(kind)
	case kind == "any":
		s.ToolChoice = "required"
	case name == "" || !slices.Contains([]string{"", "function", "tool"}, kind):
		return errors.New(`is not "auto", "none", "required" or one function; make it one of those`)
	case s.Tools != nil && !slices.ContainsFunc(s.Tools, func(t request.Tool) bool { return t.Name == name }):
		return fmt.Errorf("names %s, which is not among the row's tools; add it to them", tabular.Excerpt(name))
	default:
		s.ToolChoice, s.OnlyTool = "required", strings.Clone(name)
	}
	return nil
}

func readFormat(format gjson.Result, s *request.Settings) error {
	kind := cmp.Or(format.Str, format.Get("type").Str)
	if inner := format.Get("json_schema"); inner.IsObject() {
		format = inner
	}
	switch schema := format.Get("schema"); {
	case kind == "text":
	case kind == "json_object" && !schema.Exists():
		s.Format = &request.Format{}
	case (kind == "json_object" || kind == "json_schema") && schema.IsObject():
		s.Format = &request.Format{
			Name: strings.Clone(format.Get("name").Str), Description: strings.Clone(format.Get("description").Str),
			Schema: compact(schema), Strict: flag(format.Get("strict")),
		}
	default:
		return errors.New(`is not of the type "text", "json_object", or "json_schema" with a schema; make it one, or remove it`)
	}
	return nil
}

func addTools(list gjson.Result, s *request.Settings) error {
	tools, err := readTools(list)
	s.Tools = append(s.Tools, tools...)
	return err
}

func readParallelCalls(v gjson.Result, s *request.Settings) error {
	parallel, err := strconv.ParseBool(v.String())
	if err != nil {
		return errors.New("is neither true nor false; make it one")
	}
	s.ParallelCalls = &parallel
	return nil
}

// settingFields has tools before the choice among them. Each is a column of a row, or has these places in a request's body.
var settingFields = [...]struct {
	column string
	inBody []string
	read   func(gjson.Result, *request.Settings) error
}{
	{"tools", []string{"tools"}, addTools},
	{"functions", []string{"functions"}, addTools},
	{"tool_choice", []string{"tool_choice", "function_call"}, readToolChoice},
	{"parallel_tool_calls", []string{"parallel_tool_calls"}, readParallelCalls},
	{"response_format", []string{"response_format", "text.format", "output_config.format", "output_format"}, readFormat},
}

// bodySettings have names under which a data set may as well keep its answers, so only a body's are read.
var bodySettings = &unread.Rule{
	Names: unread.Named(`outputconfig outputformat functioncall thinking reasoning`),
	Count: func(_ string, v tabular.Value) int { return unread.One(strings.HasPrefix(v.Text, "{")) },
	Say:   `it is not sent; write each request as {"body": ...}, or put what all rows share in the serving entry's body`,
}

// readSettings takes each from the request's body, if there is one that has it, or else from its column. It returns nil for none.
func readSettings(r *tabular.Reader, body gjson.Result) (*request.Settings, error) {
	var s request.Settings
	for i, field := range settingFields {
		if at := slices.IndexFunc(field.inBody, func(path string) bool { return jsonpath.First(body, path).Exists() }); at >= 0 {
			if err := field.read(body.Get(field.inBody[at]), &s); err != nil {
				return nil, r.Errorf(bodyColumn, "has %s that %w", field.inBody[at], err)
			}
			continue
		}
		v, err := r.Value(settingColumns + i)
		if err != nil {
			return nil, err
		}
		if v.Empty() {
			continue
		}
		value := gjson.Result{Type: gjson.String, Str: strings.TrimSpace(v.Text)}
		if gjson.Valid(v.Text) {
			value = gjson.Parse(v.Text)
		}
		if value.Type == gjson.Null {
			continue
		}
		if err := field.read(value, &s); err != nil {
			return nil, r.Errorf(settingColumns+i, "%w", err)
		}
	}
	if s.Tools == nil && s.ToolChoice == "" && s.ParallelCalls == nil && s.Format == nil {
		return nil, nil
	}
	return &s, nil
}
