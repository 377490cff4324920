package quality

import (
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
	"assay/internal/lib/prompt"
	"assay/internal/lib/tabular"
	"assay/internal/request"
)

const (
	toolCallScorer = "toolCall"
	schemaScorer   = "schema"
)

// Structured reports whether a scorer's questions are sent with tools or a schema, so that no other scorer can take their replies.
func Structured(scorer string) bool { return scorer == toolCallScorer || scorer == schemaScorer }

// Under toolCall, these follow all the other columns.
var (
	toolsColumn      = int(parts) + len(prompt.PartColumns())
	questionIDColumn = toolsColumn + 1
)

func (o Options) wanted() []tabular.Column {
	columns := o.Columns.wanted()
	switch expected := &columns[expectedColumn]; o.Scorer {
	case schemaScorer:
		expected.What, expected.Usual, expected.Fallback = "schema", []string{"schema", "json_schema", "response_schema", "output_schema"}, nil
	case toolCallScorer:
		expected.Fallback = nil
		columns = append(columns,
			tabular.Column{What: "tools", Usual: []string{"function", "functions", "tools"}},
			tabular.Column{What: "id", Usual: []string{"id"}, Optional: o.Answers == nil})
	}
	return columns
}

// Answers are a file's accepted calls, by the id of their question.
type Answers struct {
	path string
	byID map[string]placedCalls
}

type placedCalls struct{ calls, place string }

// ReadAnswers reads a file of BFCL's accepted calls.
func ReadAnswers(path string, encoding charset.Encoding) (*Answers, error) {
	const id, calls = 0, 1
	r, err := tabular.Open(path, encoding,
		tabular.Column{What: "id", Usual: []string{"id"}},
		tabular.Column{What: "accepted-calls", Usual: []string{"ground_truth", "answer", "answers", "expected"}})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	answers := &Answers{path, map[string]placedCalls{}}
	for r.Next() {
		key, err := filled(r, id)
		if err != nil {
			return nil, err
		}
		if earlier, seen := answers.byID[key]; seen {
			return nil, r.Errorf(id, "has an answer already, at %s; keep one", earlier.place)
		}
		// A question that is not asked may lack its calls.
		v, err := r.Value(calls)
		if err != nil {
			return nil, err
		}
		answers.byID[key] = placedCalls{strings.Clone(v.Text), r.Place()}
	}
	return answers, r.Err()
}

func filled(r *tabular.Reader, column int) (string, error) {
	v, err := r.Value(column)
	switch {
	case err != nil:
	case r.Name(column) == "":
		err = r.Missing(column)
	case v.Empty():
		err = r.Errorf(column, "has no value; fill it in or delete the row")
	}
	return strings.Clone(strings.TrimSpace(v.Text)), err
}

// structuredItem is item for the scorers toolCall and schema.
func (s *setReader) structuredItem() (Item, error) {
	text, err := filled(s.Reader, promptColumn)
	if err != nil {
		return Item{}, err
	}
	question, _ := s.Value(promptColumn)
	// BFCL has a list of turns, each a list of messages.
	if turns := gjson.Parse(text); gjson.Valid(text) && turns.IsArray() && turns.Get("0.0.role").Exists() {
		if len(turns.Array()) > 1 {
			return Item{}, s.Errorf(promptColumn, "has several turns, and no tool is run between them; use questions of one turn")
		}
		question.Text = turns.Get("0").Raw
	}
	item := Item{Prompt: question.Text}
	if isConversation(question) {
		if err := item.setConversation(question.Text); err != nil {
			return Item{}, s.Errorf(promptColumn, "%w", err)
		}
	}
	if strings.TrimSpace(item.Prompt) == "" {
		return Item{}, s.Errorf(promptColumn, "has no text; fill it in or delete the item")
	}
	add := s.addSchema
	if s.Scorer == toolCallScorer {
		add = s.addTools
	}
	if err := s.addParts(&item); err != nil {
		return Item{}, err
	}
	err = add(&item)
	return item, err
}

func (s *setReader) addSchema(item *Item) error {
	text, err := filled(s.Reader, expectedColumn)
	if err != nil {
		return err
	}
	schema := compact(text)
	item.Expected = []string{string(schema)}
	if err := checkSchema(*item); err != nil {
		return s.Errorf(expectedColumn, "%w", err)
	}
	if !s.KeepSchemaBack {
		item.Settings = &request.Settings{Format: &request.Format{Schema: schema}}
	}
	return nil
}

func (s *setReader) addTools(item *Item) error {
	text, err := filled(s.Reader, toolsColumn)
	if err != nil {
		return err
	}
	tools, err := readTools(text)
	if err != nil {
		return s.Errorf(toolsColumn, "%w", err)
	}
	item.Settings = &request.Settings{Tools: tools}
	check := func(calls string) error {
		item.Expected = []string{string(compact(calls))}
		return checkCalls(*item)
	}
	if s.Answers == nil {
		if s.Name(expectedColumn) == "" {
			return s.Errorf(promptColumn, "has no accepted calls; name their file with answers, or add a ground_truth column")
		}
		if text, err = filled(s.Reader, expectedColumn); err != nil {
			return err
		}
		if err := check(text); err != nil {
			return s.Errorf(expectedColumn, "%w", err)
		}
		return nil
	}
	id, err := filled(s.Reader, questionIDColumn)
	if err != nil {
		return err
	}
	answer, found := s.Answers.byID[id]
	if !found {
		return s.Errorf(questionIDColumn, "has no answer in %s; add one, or delete the question", s.Answers.path)
	}
	if earlier, seen := s.asked[id]; seen {
		return s.Errorf(questionIDColumn, "is also that of the question at %s; give each its own", earlier)
	}
	s.asked[id] = s.Place()
	if err := check(answer.calls); err != nil {
		return s.Errorf(questionIDColumn, "has an answer, at %s, that %w", answer.place, err)
	}
	return nil
}
