// Package prompt puts a prompt together from the columns of a record, and says which of them it left out.
package prompt

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
)

const (
	passagePart = iota
	inputPart
	toolsPart
	functionsPart
)

// Parts is the position, in the call to tabular.Open, from which PartColumns were asked for.
type Parts int

// PartColumns are the columns that belong to a prompt without being it.
func PartColumns() []tabular.Column {
	return []tabular.Column{
		passagePart:   {What: "passage", Optional: true, Usual: []string{"context", "contexts", "passage", "passages"}},
		inputPart:     {What: "input", Optional: true, Usual: []string{"input"}},
		toolsPart:     {What: "tools", Optional: true, Usual: []string{"tools"}},
		functionsPart: {What: "functions", Optional: true, Usual: []string{"functions"}},
	}
}

// RefuseTools is an error if the current record offers the model tools.
func (p Parts) RefuseTools(r *tabular.Reader) error {
	for _, column := range []int{int(p) + toolsPart, int(p) + functionsPart} {
		if v, err := r.Value(column); err != nil || !v.Empty() {
			return r.Errorf(column, "would not be sent; move it to the serving entry's body, or delete it")
		}
	}
	return nil
}

// Join is the text of a prompt's column with the current record's passage and input. An instruction
// goes before both. Any other prompt goes between them, and may be a filled template that has them already.
func (p Parts) Join(r *tabular.Reader, column int) (string, error) {
	own, err := r.Value(column)
	if err != nil {
		return "", err
	}
	passage, err := p.passage(r)
	if err != nil {
		return "", err
	}
	v, err := r.Value(int(p) + inputPart)
	if err != nil {
		return "", err
	}
	prompt, input := own.Text, v.Text
	parts := []string{prompt, input, passage}
	if tabular.Fold(r.Name(column)) != "instruction" {
		if strings.Contains(prompt, strings.TrimSpace(passage)) {
			passage = ""
		}
		if strings.Contains(prompt, strings.TrimSpace(input)) || r.IsNumber(int(p)+inputPart) {
			input = ""
		}
		parts = []string{passage, prompt, input}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n\n"), nil
}

// RefuseLoosePassage is an error if the current record has a passage that the text of its messages lacks.
func (p Parts) RefuseLoosePassage(r *tabular.Reader, messages string) error {
	passage, err := p.passage(r)
	if err == nil && !strings.Contains(messages, strings.TrimSpace(passage)) {
		return r.Errorf(int(p)+passagePart, "would not be sent; put it into a message, or rename the column if it is no part of the prompt")
	}
	return err
}

// passage takes a list of texts as paragraphs. A number is no passage, but a length or an id.
func (p Parts) passage(r *tabular.Reader) (string, error) {
	column := int(p) + passagePart
	v, err := r.Value(column)
	switch {
	case err != nil || v.Empty() || r.IsNumber(column):
		return "", err
	case v.Kind != tabular.Nested:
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
