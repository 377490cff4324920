// Package quality reads quality sets and scores a server's answers to them.
package quality

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
)

// Item is one question of a set.
type Item struct {
	Index    int       // its position in the file, from 0
	Prompt   string    // for a conversation, the text of its turns
	Messages []Message // nil unless the item is a conversation
	Expected []string  // any of them is right
}

// Columns names a set's columns. One left empty is found by its usual names.
type Columns struct{ Prompt, Expected string }

// Options says how to read a set.
type Options struct {
	Columns      Columns
	Items        int // the first so many; 0 for all
	NeedExpected bool
	Scorer       string // under "json" an expected list is one answer; under any other, a list of answers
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

const parts = tabular.PromptParts(firstLetterColumn + letterColumns)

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
	return append(columns, tabular.PromptPartColumns()...)
}

// Read returns a set's items, of which there is at least one.
func Read(path string, o Options) ([]Item, error) {
	r, err := tabular.Open(path, o.Columns.wanted()...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	set := setReader{Reader: r, Options: o}
	var items []Item
	// Answers that count from 1 show it only by running past their choices, which the first few
	// may not do. So reading goes on until a 0 has settled the matter.
	for (o.Items <= 0 || len(items) < o.Items || set.indexed && !set.fromZero) && r.Next() {
		item, err := set.item()
		if err != nil {
			return nil, err
		}
		item.Index = len(items)
		items = append(items, item)
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s has a header but no items", path)
	}
	if o.Items > 0 {
		items = items[:min(len(items), o.Items)]
	}
	return items, nil
}

type setReader struct {
	*tabular.Reader
	Options
	indexed  bool // an answer was the index of a choice
	fromZero bool // one of those was 0
}

func (s *setReader) item() (Item, error) {
	prompt, err := s.Value(promptColumn)
	if err != nil {
		return Item{}, err
	}
	expected, err := s.Value(expectedColumn)
	if err != nil {
		return Item{}, err
	}
	item := Item{Prompt: prompt.Text, Expected: s.answers(expected)}
	if isConversation(prompt) {
		if err := item.setConversation(prompt.Text); err != nil {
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
	if err := parts.RefuseTools(s.Reader); err != nil {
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
