package workload

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
	"assay/internal/lib/prompt"
	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
	"assay/internal/request"
)

// DefaultCap is the cap on output tokens where neither a prompt's record nor the user gives one.
const DefaultCap = 512

// mostPromptBytes bounds the text that is held in memory, and copied into every run.
const mostPromptBytes = 1 << 30

// PromptOptions says how to read real prompts. A column left empty is found by its usual names.
type PromptOptions struct {
	PromptColumn, CapColumn string
	Encoding                charset.Encoding
	Cap                     int // where the record has none; 0 is DefaultCap
}

// ErrNoPrompts is in the error for a file of records that has no column of prompts.
var ErrNoPrompts = errors.New("no prompts")

type noPrompts struct{ error }

func (noPrompts) Is(target error) bool { return target == ErrNoPrompts }

const (
	textColumn = iota
	messagesColumn
	bodyColumn
	systemColumn
	capColumn
	partColumns
)

const parts = prompt.Parts(partColumns)

var capNames = []string{"max_completion_tokens", "max_tokens", "max_output_tokens", "max_new_tokens"}

func (o PromptOptions) wanted() []tabular.Column {
	columns := []tabular.Column{
		textColumn: {
			What: "prompt", Option: "columns.prompt", Named: o.PromptColumn, Bare: true,
			Usual: []string{"prompt", "question", "instruction"}, Fallback: []string{"text", "input", "query"},
		},
		messagesColumn: {What: "conversation", Option: "columns.prompt", Usual: []string{"messages", "conversations", "conversation", "turns"}},
		bodyColumn:     {What: "request-body", Option: "columns.prompt", Usual: []string{"body"}},
		systemColumn:   {What: "system-prompt", Usual: []string{"system", "system_prompt"}},
		capColumn:      {What: "output-cap", Option: "columns.output", Named: o.CapColumn, Usual: capNames, Fallback: lengthNames("output", "completion")},
	}
	for i := range columns {
		columns[i].Optional = true
	}
	if o.PromptColumn != "" {
		columns[messagesColumn].Usual, columns[bodyColumn].Usual = nil, nil
	}
	return append(columns, prompt.PartColumns()...)
}

// ReadPrompts reads lines of text, or records of prompts, conversations or batched requests.
// The result has at least one row.
func ReadPrompts(path string, o PromptOptions) (*Workload, error) {
	r, read, err := o.open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	rules := []*unread.Rule{unread.Pauses, unread.Models, unread.Weights, promptTimes}
	unsent, err := prompt.NewUnsent(r, o.PromptColumn != "", rules...)
	if err != nil {
		return nil, err
	}
	w, size := &Workload{}, 0
	for r.Next() {
		script, err := read(r, unsent)
		if err != nil {
			return nil, err
		}
		if len(script) == 0 {
			w.Dropped++
			continue
		}
		for i := range script {
			script[i].Cap = cmp.Or(script[i].Cap, int32(o.Cap), DefaultCap)
			size += script[i].bytes()
		}
		if size > mostPromptBytes {
			return nil, fmt.Errorf("%s has over 1 GiB of prompts; use a sample of it", path)
		}
		w.Scripts, w.Rows = append(w.Scripts, script), append(w.Rows, script.row(false))
	}
	if r.Err() == nil && w.Rows == nil {
		return nil, fmt.Errorf("%s has no prompt to send", path)
	}
	w.Notes = unsent.Notes()
	return w, r.Err()
}

func (o PromptOptions) open(path string) (*tabular.Reader, func(*tabular.Reader, *prompt.Unsent) (Script, error), error) {
	if o.PromptColumn+o.CapColumn == "" && tabular.HoldsLines(path, o.Encoding, o.wanted()...) {
		r, err := tabular.OpenLines(path, o.Encoding)
		return r, func(r *tabular.Reader, _ *prompt.Unsent) (Script, error) {
			line, err := r.Value(0)
			return Script{{Messages: userMessage(line.Text)}}, err
		}, err
	}
	r, err := tabular.Open(path, o.Encoding, o.wanted()...)
	if err == nil && r.Name(textColumn)+r.Name(messagesColumn)+r.Name(bodyColumn) == "" {
		defer r.Close()
		if r.Has("span_id") && r.Has("attributes") || r.Has("scopeSpans") {
			return nil, nil, fmt.Errorf("%s holds OpenTelemetry spans, which cannot be replayed; write a row for each request, with its messages or its lengths", path)
		}
		return nil, nil, noPrompts{fmt.Errorf("%w, or save a prompt a line in a .txt file, with no tabs or JSON", r.Missing(textColumn))}
	}
	return r, readRecord, err
}

// recordValues are a record's values in the columns that a script is made of.
type recordValues [capColumn + 1]tabular.Value

// readRecord returns no script for a record with nothing to send.
func readRecord(r *tabular.Reader, unsent *prompt.Unsent) (script Script, err error) {
	var values recordValues
	for column := range values {
		if values[column], err = r.Value(column); err != nil {
			return nil, err
		}
	}
	given := []int{messagesColumn, bodyColumn, textColumn}
	given = slices.DeleteFunc(given, func(column int) bool { return values[column].Blank() })
	if len(given) == 0 {
		unsent.Add("", textColumn)
		return nil, nil
	}
	if script, err = readScript(r, given[0], values); err != nil {
		return nil, err
	}
	unsent.Add(script.text(), given[0])
	if body := gjson.Parse(values[bodyColumn].Text); given[0] == bodyColumn && body.IsObject() {
		unsent.AddBody(body, capNames)
	}
	return script, nil
}

func readScript(r *tabular.Reader, column int, values recordValues) (script Script, err error) {
	if err := parts.RefuseTools(r); err != nil {
		return nil, err
	}
	v, joined := values[column], false
	switch text := strings.TrimSpace(v.Text); {
	case column == bodyColumn && text[0] == '{':
		script, err = readBody(text)
	case column == messagesColumn || v.Kind == tabular.Nested || looksLikeMessages(text):
		script, err = readConversation(text)
	case column == textColumn && r.IsNumber(column) && strings.EqualFold(r.Name(column), "input"):
		err = errors.New("is a number, not a prompt; a file of lengths goes under trace")
	default:
		if text, err = parts.Join(r, column); err != nil {
			return nil, err
		}
		script, joined = Script{{Messages: userMessage(text)}}, true
	}
	if err != nil {
		return nil, r.Errorf(column, "%w", err)
	}
	if !joined && len(script) > 0 {
		if err := parts.RefuseLoosePassage(r, script.text()); err != nil {
			return nil, err
		}
	}
	if system := values[systemColumn]; len(script) > 0 && !system.Blank() && script[0].Messages[0].Role != "system" {
		script[0].Messages = slices.Insert(script[0].Messages, 0, request.TextMessage("system", system.Text))
	}
	if !values[capColumn].Blank() {
		limit, err := r.Count(capColumn)
		if err != nil || limit == 0 {
			return nil, err
		}
		for i := range script {
			script[i].Cap = limit
		}
	}
	return script, nil
}

// readBody reads one request of an OpenAI batch file.
func readBody(text string) (Script, error) {
	if !gjson.Valid(text) {
		return nil, errNotJSON
	}
	body := gjson.Parse(text)
	var turn Turn
	for _, name := range capNames {
		if limit := body.Get(name); turn.Cap == 0 && limit.Type != gjson.Null {
			if turn.Cap = int32(limit.Float()); turn.Cap < 1 || float64(turn.Cap) != limit.Float() {
				return nil, fmt.Errorf("has a %s of %s; make it a whole number above 0", name, tabular.Excerpt(limit.Raw))
			}
		}
	}
	for _, name := range []string{"tools", "functions"} {
		if len(body.Get(name).Array()) > 0 {
			return nil, fmt.Errorf("has %s, which would not be sent; move them to the serving entry's body", name)
		}
	}
	var err error
	switch messages, text := body.Get("messages"), body.Get("prompt"); {
	case messages.IsArray():
		turn.Messages, err = readMessages(messages, "")
	case text.Type == gjson.String:
		turn.Messages = userMessage(text.Str)
	default:
		err = errors.New("has neither messages nor a prompt as text; only chat and completion requests can be replayed")
	}
	if err != nil || turn.bytes() == 0 {
		return nil, err
	}
	return Script{turn}, nil
}

var errNotJSON = errors.New(`is not JSON; write messages as [{"role": "user", "content": "..."}]`)

// looksLikeMessages finds a list that was written into a cell of text.
var looksLikeMessages = regexp.MustCompile(`^\[\s*\{\s*["'](role|content|from|value)["']\s*:`).MatchString

// readConversation takes a list that ends with the user's message, in OpenAI's form, as one request.
// Any other is a conversation, whose recorded replies give way to the server's own.
func readConversation(text string) (Script, error) {
	list := gjson.Parse(text)
	if !list.IsArray() || !gjson.Valid(text) {
		return nil, errNotJSON
	}
	messages, err := readMessages(list, "")
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	first := list.Get("0")
	if first.Get("role").Exists() && messages[len(messages)-1].Role == "user" {
		return Script{{Messages: messages}}, nil
	}
	var script Script
	var turn Turn
	var texts []string
	for i, m := range messages {
		if m.Role == "assistant" {
			continue
		}
		// Many templates refuse two messages in a row from one side.
		if last := len(turn.Messages) - 1; last < 0 || turn.Messages[last].Role != m.Role {
			joinLast(turn, texts)
			turn.Messages, texts = append(turn.Messages, m), texts[:0]
		}
		texts = append(texts, m.Text())
		if m.Role == "user" && (!first.IsObject() || i+1 == len(messages) || messages[i+1].Role != "user") {
			joinLast(turn, texts)
			script, turn = append(script, turn), Turn{}
		}
	}
	return script, nil
}

// joinLast gives a turn's last message the texts of all that it stands for.
func joinLast(turn Turn, texts []string) {
	if last := len(turn.Messages) - 1; last >= 0 && len(texts) > 1 {
		turn.Messages[last] = request.TextMessage(turn.Messages[last].Role, strings.Join(texts, "\n\n"))
	}
}
