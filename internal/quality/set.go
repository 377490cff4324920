// Package quality reads quality sets and scores a server's answers to them.
package quality

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
	"assay/internal/lib/prompt"
	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
	"assay/internal/request"
)

// Item is one question of a set.
type Item struct {
	Index    int       // its position in the file, from 0
	Prompt   string    // for a conversation, the text of its turns
	Messages []Message // nil unless the item is a conversation
	Expected []string  // any of them is right
	// Settings has the tools or the response format that it is sent with, or is nil.
	Settings *request.Settings
}

// Request asks the question, with no cap.
func (item Item) Request() request.Request {
	r := request.Request{Prompt: item.Prompt, Settings: item.Settings}
	for _, m := range item.Messages {
		r.Messages = append(r.Messages, request.TextMessage(m.Role, m.Content))
	}
	return r
}

// Columns names a set's columns. One left empty is found by its usual names.
type Columns struct{ Prompt, Expected string }

// Options says how to read a set.
type Options struct {
	Columns      Columns
	Encoding     charset.Encoding
	Items        int // the first so many; 0 for all
	NeedExpected bool
	Scorer       string // under "json" an expected list is one answer; under any other, a list of answers
	// Answers has the accepted calls under "toolCall". If it is nil, each row has its own.
	Answers *Answers
	// KeepSchemaBack scores against a row's schema, and does not send it.
	KeepSchemaBack bool
}

const (
	promptColumn = iota
	expectedColumn
	choicesColumn
	systemColumn
	firstLetterColumn
)

// letterColumns is how many choices may each have a column of their own, from A on.
const letterColumns = 10

const parts = prompt.Parts(firstLetterColumn + letterColumns)

func (c Columns) wanted() []tabular.Column {
	columns := []tabular.Column{
		promptColumn: {
			What: "prompt", Option: "columns.prompt", Named: c.Prompt, Bare: true,
			Usual:    []string{"prompt", "question", "input", "messages", "problem", "query", "instruction", "conversation", "conversations"},
			Fallback: []string{"text", "inputs"},
		},
		expectedColumn: {
			What: "expected-answer", Option: "columns.expected", Named: c.Expected, Optional: true,
			Usual: []string{
				"answer", "answers", "target", "targets", "expected", "expected_answer", "expected_output",
				"correct_answer", "answer_key", "ideal", "ground_truth", "gold",
			},
			Fallback: []string{"reference", "references", "label", "solution", "output", "completion", "response"},
		},
		choicesColumn: {What: "choices", Usual: []string{"choices", "options"}, Optional: true},
		systemColumn:  {What: "system-prompt", Usual: []string{"system", "system_prompt"}, Optional: true},
	}
	for i := range letterColumns {
		l := letterAt(i)
		columns = append(columns, tabular.Column{
			What: "choice " + l, Usual: []string{"choice_" + l, "option_" + l}, Fallback: []string{l}, Optional: true,
		})
	}
	return append(columns, prompt.PartColumns()...)
}

// Set is the items of a file, of which there is at least one.
type Set struct {
	Items []Item
	// Notes say what the file holds that is not sent, and what had to be guessed.
	Notes []string
}

// Read reads a set from a file of records.
func Read(path string, o Options) (Set, error) {
	r, err := tabular.Open(path, o.Encoding, o.wanted()...)
	if err != nil {
		return Set{}, err
	}
	defer r.Close()
	unsent, err := prompt.NewUnsent(r, o.Columns.Prompt != "", append(rivalAnswers(r, o.Columns), unread.Sessions)...)
	if err != nil {
		return Set{}, err
	}
	set := setReader{Reader: r, Options: o, asked: map[string]string{}}
	next, read := set.item, []int{expectedColumn, choicesColumn}
	if Structured(o.Scorer) {
		next, read = set.structuredItem, read[:1]
	}
	var items []Item
	// Answers that count from 1 show it only by running past their choices, which the first few
	// may not do. So reading goes on until a 0 has settled the matter.
	for (o.Items <= 0 || len(items) < o.Items || set.indexed && !set.fromZero) && r.Next() {
		item, err := next()
		if err != nil {
			return Set{}, err
		}
		if item.Index = len(items); o.Items <= 0 || item.Index < o.Items {
			unsent.Add(item.Prompt, promptColumn, read...)
		}
		items = append(items, item)
	}
	if err := r.Err(); err != nil {
		return Set{}, err
	}
	if len(items) == 0 {
		return Set{}, fmt.Errorf("%s has a header but no items", path)
	}
	if o.Items > 0 {
		items = items[:min(len(items), o.Items)]
	}
	notes := unsent.Notes()
	if set.indexed && !set.fromZero {
		notes = append(notes, "the answers were read as indexes that count from 0, though none is 0; if they count from 1, write them as letters")
	}
	return Set{items, notes}, nil
}

// rivalAnswers is the rule, unless the user chose, for a second column of right answers. A worked solution is not one.
func rivalAnswers(r *tabular.Reader, named Columns) []*unread.Rule {
	if named.Expected != "" || r.Name(expectedColumn) == "" {
		return nil
	}
	return []*unread.Rule{{
		Names: unread.Named(`label references? (final|short|gold|correct|reference)(answer|label|option|choice)s?`),
		Count: func(_ string, v tabular.Value) int {
			used, _ := r.Value(expectedColumn)
			return unread.One(v.Text != used.Text)
		},
		Say: fmt.Sprintf("it differs from %s, against which answers are scored; name the right column with columns.expected",
			tabular.Excerpt(strings.TrimSpace(r.Name(expectedColumn)))),
	}}
}

type setReader struct {
	*tabular.Reader
	Options
	indexed  bool // an answer was the index of a choice
	fromZero bool // one of those was 0
	// asked has the place of each question that took its calls from Answers, by id.
	asked map[string]string
}

func (s *setReader) item() (Item, error) {
	question, err := s.Value(promptColumn)
	if err != nil {
		return Item{}, err
	}
	expected, err := s.Value(expectedColumn)
	if err != nil {
		return Item{}, err
	}
	item := Item{Prompt: question.Text, Expected: s.answers(expected)}
	if isConversation(question) {
		if err := item.setConversation(question.Text); err != nil {
			return Item{}, s.Errorf(promptColumn, "%w", err)
		}
	}
	switch {
	case strings.TrimSpace(item.Prompt) == "":
		return Item{}, s.Errorf(promptColumn, "has no text; fill it in or delete the item")
	case s.NeedExpected && len(item.Expected) == 0 && s.Name(expectedColumn) == "":
		return Item{}, s.Missing(expectedColumn)
	case s.NeedExpected && len(item.Expected) == 0:
		return Item{}, s.Errorf(expectedColumn, "has no value; fill it in or delete the item")
	}
	if err := s.addParts(&item); err != nil {
		return Item{}, err
	}
	err = s.addChoices(&item, expected.Kind)
	return item, err
}

// addParts gives an item what its record has beside the prompt, as a workload's prompts get it.
func (s *setReader) addParts(item *Item) (err error) {
	if err := parts.RefuseTools(s.Reader); err != nil && s.Scorer != toolCallScorer {
		return err
	}
	if item.Messages == nil {
		item.Prompt, err = parts.Join(s.Reader, promptColumn)
	} else {
		err = parts.RefuseLoosePassage(s.Reader, item.Prompt)
	}
	if err != nil {
		return err
	}
	system, err := s.Value(systemColumn)
	if err != nil || system.Blank() {
		return err
	}
	if item.Messages == nil {
		item.Messages = []Message{{"user", item.Prompt}}
	}
	if item.Messages[0].Role != "system" {
		item.Messages = slices.Insert(item.Messages, 0, Message{"system", system.Text})
		item.Prompt = system.Text + "\n\n" + item.Prompt
	}
	return nil
}

func (s *setReader) answers(v tabular.Value) []string {
	if v.Blank() {
		return nil
	}
	if v.Kind != tabular.Nested || s.Scorer == "json" {
		return []string{v.Text}
	}
	list := gjson.Parse(v.Text)
	if list.Get("answer_start").Exists() { // SQuAD
		list = list.Get("text")
	}
	var answers []string
	for _, a := range list.Array() {
		if text := literal(a); strings.TrimSpace(text) != "" {
			answers = append(answers, text)
		}
	}
	return answers
}

// literal is a JSON value as text, with a number spelled as the file has it.
func literal(v gjson.Result) string {
	if v.Type == gjson.Number {
		return v.Raw
	}
	return v.String()
}

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// roles maps the names in OpenAI's and ShareGPT's formats to those that a server takes.
var roles = map[string]string{
	"system": "system", "developer": "developer",
	"user": "user", "human": "user",
	"assistant": "assistant", "gpt": "assistant",
}

// isConversation also recognises messages that were written into a CSV cell.
func isConversation(v tabular.Value) bool {
	text := strings.TrimSpace(v.Text)
	return v.Kind == tabular.Nested || strings.HasPrefix(text, "[{'role':") ||
		strings.HasPrefix(text, "[") && gjson.Valid(text) && gjson.Get(text, "0.role").Exists()
}

// setConversation takes a closing assistant turn off the prompt, where it would give the answer
// away, and makes it the expected answer if the item has no other.
func (item *Item) setConversation(text string) error {
	list := gjson.Parse(text)
	if !list.IsArray() || !gjson.Valid(text) {
		return errors.New(`is neither text nor a JSON list of messages; write it as [{"role": "user", "content": "..."}]`)
	}
	for i, turn := range list.Array() {
		m, err := readMessage(turn)
		if err != nil {
			return fmt.Errorf("cannot be sent: message %d %w", i+1, err)
		}
		item.Messages = append(item.Messages, m)
	}
	if last := len(item.Messages) - 1; last >= 0 && item.Messages[last].Role == "assistant" {
		if answer := item.Messages[last].Content; item.Expected == nil && strings.TrimSpace(answer) != "" {
			item.Expected = []string{answer}
		}
		item.Messages = item.Messages[:last]
	}
	texts := make([]string, len(item.Messages))
	for i, m := range item.Messages {
		texts[i] = m.Content
	}
	item.Prompt = strings.Join(texts, "\n\n")
	return nil
}

func readMessage(turn gjson.Result) (Message, error) {
	if turn.IsArray() {
		return Message{}, errors.New("is itself a list of messages; write one flat list")
	}
	name := cmp.Or(turn.Get("role").Str, turn.Get("from").Str)
	role, known := roles[strings.ToLower(name)]
	if !known {
		return Message{}, fmt.Errorf("has the role %q; give it system, user or assistant", name)
	}
	content := turn.Get("content")
	if !content.Exists() {
		content = turn.Get("value")
	}
	var parts []string
	for _, part := range content.Array() {
		if part.IsObject() {
			part = part.Get("text")
		}
		if part.Type != gjson.String {
			return Message{}, errors.New("has content that is not text; remove it")
		}
		parts = append(parts, part.Str)
	}
	if parts == nil {
		return Message{}, errors.New("has no content; fill it in or remove it")
	}
	return Message{role, strings.Join(parts, "\n")}, nil
}

// option is one of the answers that a multiple-choice item offers.
type option struct {
	label   string // the file's own, if it has one
	text    string
	numeric bool // the file has it as a number
}

func letterAt(i int) string { return string(rune('A' + i)) }

// addChoices writes an item's options into its prompt, and turns its answers into their letters.
func (s *setReader) addChoices(item *Item, answerKind tabular.Kind) error {
	options, err := s.listedOptions()
	if err == nil && options == nil {
		options, err = s.letteredOptions(item.Expected)
	}
	if err != nil || options == nil {
		return err
	}
	text := "\n"
	for i, o := range options {
		text += "\n" + letterAt(i) + ". " + o.text
	}
	text += "\n\nAnswer with the letter of the correct choice."
	item.Prompt += text
	if item.Messages != nil {
		item.Messages[len(item.Messages)-1].Content += text
	}
	for i, answer := range item.Expected {
		at, err := s.locate(strings.TrimSpace(answer), answerKind, options)
		if err != nil {
			return err
		}
		item.Expected[i] = letterAt(at)
	}
	return nil
}

// listedOptions reads a list (MMLU), lists of labels and texts (ARC), or an object from label to text.
func (s *setReader) listedOptions() ([]option, error) {
	v, err := s.Value(choicesColumn)
	if err != nil || v.Blank() {
		return nil, err
	}
	list := gjson.Parse(v.Text)
	if !gjson.Valid(v.Text) || list.Type != gjson.JSON {
		return nil, s.Errorf(choicesColumn, `is not a JSON list; write it as ["one", "two"], or rename the column if it holds no choices`)
	}
	var labels []gjson.Result
	if list.Get("text").IsArray() {
		labels, list = list.Get("label").Array(), list.Get("text")
	}
	var options []option
	for key, value := range list.ForEach {
		o := option{label: key.Str}
		if len(options) < len(labels) {
			o.label = literal(labels[len(options)])
		}
		if value.IsObject() {
			o.label, value = literal(value.Get("label")), value.Get("text")
		}
		if value.Type == gjson.Null || value.Type == gjson.JSON {
			return nil, s.Errorf(choicesColumn, "has a choice that is not text; correct it, or rename the column if it holds no choices")
		}
		o.text, o.numeric = literal(value), value.Type == gjson.Number
		options = append(options, o)
	}
	if len(options) > 26 {
		return nil, s.Errorf(choicesColumn, "has more choices than there are letters; keep 26 at most")
	}
	return options, nil
}

// letteredOptions reads columns A, B and so on. Columns with such short names may be anything, so
// they count as choices only where the answer is a letter.
func (s *setReader) letteredOptions(expected []string) ([]option, error) {
	if len(strings.TrimSpace(s.Name(firstLetterColumn))) <= 1 && (len(expected) == 0 || expectedLetter(expected[0]) == "") {
		return nil, nil
	}
	var options []option
	for i := range letterColumns {
		v, err := s.Value(firstLetterColumn + i)
		if err != nil {
			return nil, err
		}
		if v.Blank() {
			continue
		}
		options = append(options, option{label: letterAt(i), text: v.Text, numeric: v.Kind == tabular.Number})
	}
	if len(options) < 2 {
		return nil, nil
	}
	return options, nil
}

// locate finds the option that an answer names: by label, by letter, by index from 0 or by its text.
func (s *setReader) locate(answer string, kind tabular.Kind, options []option) (int, error) {
	bare := strings.ToUpper(strings.Trim(answer, "()."))
	if at := slices.IndexFunc(options, func(o option) bool { return o.label != "" && strings.EqualFold(o.label, bare) }); at >= 0 {
		return at, nil
	}
	byText := slices.IndexFunc(options, func(o option) bool { return strings.TrimSpace(o.text) == answer })
	if len(bare) == 1 && bare >= "A" && bare < letterAt(len(options)) && (byText < 0 || answer == bare) {
		return int(bare[0] - 'A'), nil
	}
	index, err := strconv.Atoi(strings.TrimSuffix(answer, ".0"))
	isIndex := err == nil && index >= 0 && index < len(options)
	// A number cannot be the text of a choice that the same file writes as a string.
	if byText >= 0 && kind == tabular.Number && !options[byText].numeric {
		byText = -1
	}
	switch {
	case isIndex && byText >= 0 && byText != index:
		return 0, s.Errorf(expectedColumn, "could be the index of choice %s or the text of choice %s; write the answers as letters",
			letterAt(index), letterAt(byText))
	case isIndex:
		s.indexed, s.fromZero = true, s.fromZero || index == 0
		return index, nil
	case byText >= 0:
		return byText, nil
	}
	return 0, s.Errorf(expectedColumn, "is none of the %d choices; write a letter from A to %s, or an index that counts from 0",
		len(options), letterAt(len(options)-1))
}
