package workload

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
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
	Sessions                SessionOptions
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
	settingColumns
	partColumns = settingColumns + len(settingFields)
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
	for _, field := range settingFields {
		columns = append(columns, tabular.Column{What: field.column, Usual: []string{field.column}})
	}
	for i := range columns {
		columns[i].Optional = true
	}
	if o.PromptColumn != "" {
		columns[messagesColumn].Usual, columns[bodyColumn].Usual = nil, nil
	}
	return append(columns, prompt.PartColumns()...)
}

// ReadPrompts reads a file or a folder of lines of text, of records of prompts, conversations or batched
// requests, or of sessions. The result has at least one row.
func ReadPrompts(path string, o PromptOptions) (*Workload, error) {
	documents := func(kind document, paths []string) (*Workload, error) {
		if kind == wekaDocument {
			return nil, fmt.Errorf("%s has lengths and no text; give it under trace", path)
		}
		if err := o.Sessions.checkFor(path, kind); err != nil {
			return nil, err
		}
		return readSpanFiles(path, paths, cmp.Or(o.Cap, DefaultCap))
	}
	if o.PromptColumn != "" {
		documents = nil
	}
	w, err := readFiles(path, func(path string) (*Workload, error) { return readPromptTable(path, o) }, documents)
	if err == nil && o.Sessions.Column == "none" && w.Sessions != nil {
		w.takeApart()
	}
	return w, err
}

func readPromptTable(path string, o PromptOptions) (*Workload, error) {
	r, read, turns, err := o.open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	rules := append(turns.rules(), unansweredCalls, remoteImages, repeatedImages, bodySettings, unread.Models, unread.Weights, promptTimes)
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
			size += script[i].bytes() + script[i].imageBytes()
		}
		size += script.toolBytes()
		if size > mostPromptBytes {
			return nil, fmt.Errorf("%s has over 1 GiB of prompts; use a sample of it", path)
		}
		w.Scripts, w.Rows = append(w.Scripts, script), append(w.Rows, script.row(false))
		if err := turns.add(); err != nil {
			return nil, err
		}
	}
	if r.Err() == nil && w.Rows == nil {
		return nil, fmt.Errorf("%s has no prompt to send", path)
	}
	turns.groupScripts(w)
	w.Notes = append(unsent.Notes(), w.Notes...)
	return w, r.Err()
}

func (o PromptOptions) open(path string) (*tabular.Reader, func(*tabular.Reader, *prompt.Unsent) (Script, error), *sessionRows, error) {
	if o.PromptColumn+o.CapColumn == "" && tabular.HoldsLines(path, o.Encoding, o.wanted()...) {
		r, err := tabular.OpenLines(path, o.Encoding)
		return r, func(r *tabular.Reader, _ *prompt.Unsent) (Script, error) {
			line, err := r.Value(0)
			return Script{{Messages: userMessage(line.Text), place: r.Place()}}, err
		}, &sessionRows{SessionOptions: SessionOptions{Column: "none"}}, err
	}
	r, err := tabular.Open(path, o.Encoding, append(o.wanted(), o.Sessions.columns()...)...)
	if err == nil && r.Name(textColumn)+r.Name(messagesColumn)+r.Name(bodyColumn) == "" {
		defer r.Close()
		return nil, nil, nil, noPrompts{fmt.Errorf("%w, or save a prompt a line in a .txt file, with no tabs or JSON", r.Missing(textColumn))}
	}
	return r, readRecord, &sessionRows{SessionOptions: o.Sessions, r: r, column: len(o.wanted())}, err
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
	var body gjson.Result
	if text := strings.TrimSpace(values[bodyColumn].Text); given[0] == bodyColumn && text[0] == '{' {
		body = gjson.Result{Type: gjson.JSON, Raw: text}
	}
	settings, err := readSettings(r, body)
	if err != nil {
		return nil, err
	}
	if script, err = readScript(r, given[0], values, body, settings != nil && settings.Tools != nil); err != nil {
		return nil, err
	}
	unanswered, err := script.pairCalls()
	if err != nil {
		return nil, r.Errorf(given[0], "%w", err)
	}
	for i := range script {
		script[i].Settings, script[i].place = settings, r.Place()
	}
	var read []int
	if len(script) > 0 && script[0].Messages[0].Text() == systemText(values[systemColumn]) {
		read = append(read, systemColumn)
	}
	unsent.AddRequest(script.text(), given[0], read...)
	if body.Exists() {
		unsent.AddBody(body, bodyFields(body))
	}
	surveyParts(unsent, strings.TrimSpace(r.Name(given[0])), script, unanswered)
	return script, nil
}

func readScript(r *tabular.Reader, column int, values recordValues, body gjson.Result, offersTools bool) (script Script, err error) {
	v, joined, dir := values[column], false, filepath.Dir(r.Path())
	switch text := strings.TrimSpace(v.Text); {
	case body.Exists():
		script, err = readBody(body, dir)
	case column == messagesColumn || v.Kind == tabular.Nested || looksLikeMessages(text):
		script, err = readConversation(text, dir, offersTools)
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
		script[0].Messages = slices.Insert(script[0].Messages, 0, request.TextMessage("system", systemText(system)))
	}
	if len(script) > 0 && len(script[0].Messages) > 1 && holdsInputs(script[0].Messages[1:]) {
		return nil, r.Errorf(column, "has a list of texts to embed, and a system prompt would make one text of them; write it into each, or remove it")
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

// systemText takes Anthropic's list of texts for the text that it holds.
func systemText(v tabular.Value) string {
	if v.Kind == tabular.Nested {
		if system, _ := readSystem(gjson.Parse(v.Text)); system != nil {
			return system[0].Text()
		}
	}
	return v.Text
}

var (
	unansweredCalls = &unread.Rule{
		Names: unread.Named(""), Noun: "unanswered call",
		Say: "servers refuse such a call, so it is left out; add its result",
	}
	remoteImages = &unread.Rule{
		Names: unread.Named(""),
		Say:   "the server fetches each, and that is part of its time; give files to leave it out",
	}
	repeatedImages = &unread.Rule{
		Names: unread.Named(""),
		Say:   "a row that comes round again has the same images, and a server may have kept its work on them; give more rows than a run sends",
	}
)

// surveyParts notes what is in doubt about the calls and images of the last record.
func surveyParts(unsent *prompt.Unsent, column string, script Script, unanswered int) {
	for range unanswered {
		unsent.AddFinding(unansweredCalls, column+".tool_calls")
	}
	for _, turn := range script {
		for _, part := range partsOf(turn.Messages) {
			if part.Kind == request.Image {
				unsent.AddFinding(repeatedImages, column+".image")
			}
			if part.Kind == request.Image && !strings.HasPrefix(part.URL, "data:") {
				unsent.AddFinding(remoteImages, column+".image_url")
			}
		}
	}
}
