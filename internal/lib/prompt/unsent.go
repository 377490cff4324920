package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
)

// The folded names of the columns that hold a prompt, a part of one, a setting of a request, or what came back.
const (
	promptNames = `(full|user|raw|input)?(prompt|question|query|instruction|problem|text|input|content|message)s?(text|input|content)?
		conversations? turns body`
	partNames = `(system|sys|developer)(prompt|message|instruction)?s? (chat|conversation)?history fewshots?(examples)? (prompt)?template
		taskprefix documents? choices options endings (choice|option|ending|distractor|op|sol)([a-j]|\d+) [a-d]`
	settingNames = `tools? functions? toolchoice responseformat (json|response|output)schema guided(json|regex|choice|grammar) structuredoutputs
		temperature top[pk] minp stop(sequences)? (frequency|presence|repetition)penalty logitbias (top)?logprobs bestof mintokens ignoreeos
		reasoningeffort enablethinking thinkingbudget chattemplatekwargs extra(body)? (sampling|generation)(params|config|kwargs)`
	replyNames = `.*(answer|output|response|completion|reply|solution|reference|target|expected|chosen|rejected|explanation|rationale|reasoning|label|ideal|gold|truth|summary|test|url|path).* .*id`
)

var (
	isPromptName, isReplyName = unread.Named(promptNames), unread.Named(replyNames)
	changesRequest            = unread.Named(partNames + " " + settingNames + " instructions?")

	settings = &unread.Rule{
		Names: unread.Named(settingNames),
		Say:   "a row's own tools and settings are not sent; put those that all rows share in the serving entry's body",
	}
	toolCalls = &unread.Rule{
		Names: unread.Named(`toolcalls`),
		Say:   "only the text of a message is sent, so the prompts are shorter than they were",
	}
	nested = unread.Nested(func(fields map[string]gjson.Result) bool {
		return fields["messages"].IsArray() || fields["prompt"].Type == gjson.String
	})
)

// Unsent keeps count of what the records of a file hold beside the text that is sent.
type Unsent struct {
	survey *unread.Survey
	r      *tabular.Reader
	rivals []*unread.Rule
	// sources are the columns that prompts were taken from.
	sources []string

	// Of the current record: the text that is sent, and the columns that were read for it.
	sent string
	read []string
}

// NewUnsent applies more rules after its own. If the user named the prompt's column, no other is suggested.
func NewUnsent(r *tabular.Reader, named bool, more ...*unread.Rule) (u *Unsent, err error) {
	u = &Unsent{r: r}
	leftOut := func(name string, v tabular.Value) bool {
		return !slices.Contains(u.read, name) && !strings.Contains(u.sent, strings.TrimSpace(v.Text))
	}
	parts := &unread.Rule{
		Names: unread.Named(partNames), EvenIfAsked: true,
		Count: func(name string, v tabular.Value) int { return unread.One(leftOut(name, v)) },
		Say:   "that text is not sent; if it is part of the prompt, write it into the prompt or its messages",
	}
	if !named {
		u.rivals = []*unread.Rule{{
			Names: isPromptName, EvenIfAsked: true,
			Count: func(name string, v tabular.Value) int {
				return unread.One(strings.Trim(v.Text, "0123456789., ") != "" && leftOut(name, v))
			},
		}, {
			// Under any other name, a text that dwarfs the prompt suggests that the prompt is only its title.
			Names: func(name string) bool { return !isReplyName(name) },
			Count: func(_ string, v tabular.Value) int {
				return unread.One(v.Kind == tabular.Text && len(v.Text) > 2*len(u.sent)+100 && strings.Contains(v.Text, " "))
			},
			When: func(t unread.Tally) bool { return 2*t.Rows > t.Of },
		}}
	}
	rules := []*unread.Rule{nested, unread.Sessions, unread.Parents, unread.Media, settings, toolCalls, parts}
	u.survey, err = unread.New(r, slices.Concat(rules, u.rivals, more)...)
	return u, err
}

// Add surveys the current record, of which the text sent was made from the column source. Other columns that were read may follow.
func (u *Unsent) Add(sent string, source int, others ...int) {
	name := strings.TrimSpace(u.r.Name(source))
	if quoted := tabular.Excerpt(name); sent != "" && !slices.Contains(u.sources, quoted) {
		u.sources = append(u.sources, quoted)
	}
	u.sent, u.read = sent, append(u.read[:0], name)
	for _, column := range others {
		u.read = append(u.read, strings.TrimSpace(u.r.Name(column)))
	}
	u.survey.Add()
	if v, _ := u.r.Value(source); strings.HasPrefix(strings.TrimSpace(v.Text), "[") && gjson.Valid(v.Text) {
		u.addMessages(name, gjson.Parse(v.Text))
	}
}

// AddBody surveys the last record's request body, of which its messages or prompt and the keys in caps were read.
func (u *Unsent) AddBody(body gjson.Result, caps []string) {
	// These leave the server's work as it is.
	harmless := []string{"stream", "stream_options", "user", "metadata", "store"}
	for key, value := range body.ForEach {
		switch name := "body." + key.Str; {
		case key.Str == "messages":
			u.addMessages(name, value)
		case key.Str == "model":
			u.survey.AddInner(unread.Models, name, tabular.Value{Text: value.Raw})
		case key.Str != "prompt" && !slices.Contains(caps, key.Str) && !slices.Contains(harmless, key.Str):
			u.survey.AddInner(settings, name, tabular.Value{Text: value.Raw})
		}
	}
}

func (u *Unsent) addMessages(name string, list gjson.Result) {
	for _, message := range list.ForEach {
		for key, value := range message.ForEach {
			switch key.Str {
			case "tool_calls", "function_call":
				u.survey.AddInner(toolCalls, name+"."+key.Str, tabular.Value{Text: value.Raw})
			case "image", "images", "audio", "video", "attachments":
				u.survey.AddInner(unread.Media, name+"."+key.Str, tabular.Value{Text: value.Raw})
			}
		}
	}
}

// Notes says what was not sent.
func (u *Unsent) Notes() []string {
	for _, rule := range u.rivals {
		rule.Say = fmt.Sprintf("that text is not sent, since the prompts were taken from %s; name the right column with columns.prompt",
			strings.Join(u.sources, " and "))
	}
	notes := u.survey.Notes()
	for _, key := range u.r.OuterKeys() {
		if changesRequest(tabular.Fold(key)) {
			notes = append(notes, fmt.Sprintf("the file has %s beside its list of rows: it is not sent; "+
				"write it into each row, or a setting into the serving entry's body", tabular.Excerpt(key)))
		}
	}
	return notes
}
