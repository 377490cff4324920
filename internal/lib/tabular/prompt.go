package tabular

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	passagePart = iota
	inputPart
	toolsPart
	functionsPart
)

// PromptParts is the position, in the call to Open, from which PromptPartColumns were asked for.
type PromptParts int

// PromptPartColumns are the columns that belong to a prompt without being it.
func PromptPartColumns() []Column {
	return []Column{
		passagePart:   {What: "passage", Optional: true, Usual: []string{"context", "contexts", "passage", "passages"}},
		inputPart:     {What: "input", Optional: true, Usual: []string{"input"}},
		toolsPart:     {What: "tools", Optional: true, Usual: []string{"tools"}},
		functionsPart: {What: "functions", Optional: true, Usual: []string{"functions"}},
	}
}

// RefuseTools is an error if the current record offers the model tools.
func (p PromptParts) RefuseTools(r *Reader) error {
	for _, column := range []int{int(p) + toolsPart, int(p) + functionsPart} {
		if !empty(r.value(column).Text) {
			return r.Errorf(column, "would not be sent; move it to the serving entry's body, or delete it")
		}
	}
	return nil
}

func empty(text string) bool {
	return slices.Contains([]string{"", "[]", "{}", "null"}, strings.Join(strings.Fields(text), ""))
}

// Join is the text of a prompt's column with the current record's passage and input. An instruction
// goes before both. Any other prompt goes between them, and may be a filled template that has them already.
func (p PromptParts) Join(r *Reader, column int) (string, error) {
	prompt := r.value(column).Text
	passage, err := p.passage(r)
	if err != nil {
		return "", err
	}
	v, err := r.Value(int(p) + inputPart)
	if err != nil {
		return "", err
	}
	input := v.Text
	parts := []string{prompt, input, passage}
	if fold(r.Name(column)) != "instruction" {
		if strings.Contains(prompt, strings.TrimSpace(passage)) {
			passage = ""
		}
		if strings.Contains(prompt, strings.TrimSpace(input)) || r.IsNumber(int(p)+inputPart) {
			input = ""
		}
		parts = []string{passage, prompt, input}
	}
	return strings.Join(slices.DeleteFunc(parts, blank), "\n\n"), nil
}

// RefuseLoosePassage is an error if the current record has a passage that the text of its messages lacks.
func (p PromptParts) RefuseLoosePassage(r *Reader, messages string) error {
	passage, err := p.passage(r)
	if err == nil && !strings.Contains(messages, strings.TrimSpace(passage)) {
		return r.Errorf(int(p)+passagePart, "would not be sent; put it into a message, or rename the column if it is no part of the prompt")
	}
	return err
}

// passage takes a list of texts as paragraphs. A number is no passage, but a length or an id.
func (p PromptParts) passage(r *Reader) (string, error) {
	column := int(p) + passagePart
	v, err := r.Value(column)
	switch {
	case err != nil || empty(v.Text) || r.IsNumber(column):
		return "", err
	case v.Kind != Nested:
		return v.Text, nil
	}
	var texts []string
	for _, item := range gjson.Parse(v.Text).Array() {
		if item.Type != gjson.String {
			return "", r.Errorf(column, "is neither text nor a list of texts; make it one, or rename the column if it is no part of the prompt")
		}
		texts = append(texts, item.Str)
	}
	return strings.Join(texts, "\n\n"), nil
}
