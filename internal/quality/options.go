package quality

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
)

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
