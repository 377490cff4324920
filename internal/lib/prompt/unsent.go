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
		Say:   "it is not sent; put the settings that all rows share in the serving entry's body",
	}
	extras = &unread.Rule{
		Names: unread.Named(""),
		Say:   "it is not sent, since only a message's text, images, calls and results are",
	}
	model = &unread.Rule{
		Names: unread.Named(""), Noun: "model", Distinct: true,
		Say: "it is not sent, and every row goes to the cell's model; name LoRA adapters in the workload's adapters",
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
	// What these two say depends on the reader.
	media, toolCalls unread.Rule
	// sources are the columns that prompts were taken from.
	sources []string

	// Of the current record: the text that is sent, and the columns that were read for it.
	sent     string
	read     []string
	onlyText bool
}

// NewUnsent applies more rules after its own. If the user named the prompt's column, no other is suggested.
func NewUnsent(r *tabular.Reader, named bool, more ...*unread.Rule) (u *Unsent, err error) {
	u = &Unsent{r: r, media: *unread.Media, toolCalls: unread.Rule{
		Names: unread.Named(`toolcalls`),
		Say:   "only the text of a message is sent, so the prompts are shorter than they were",
	}}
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
	rules := []*unread.Rule{nested, unread.Parents, &u.media, settings, &u.toolCalls, extras, model, parts}
	u.survey, err = unread.New(r, slices.Concat(rules, u.rivals, more)...)
	return u, err
}

// Add surveys the current record, of which the text sent was made from the column source. Other columns that were read may follow.
func (u *Unsent) Add(sent string, source int, others ...int) {
	u.onlyText = true
	u.add(sent, source, others)
}

// AddRequest is Add for a reader that also sends the messages' calls and images.
func (u *Unsent) AddRequest(sent string, source int, others ...int) {
	u.onlyText = false
	u.add(sent, source, others)
}

// AddFinding counts something in the last record under one of the rules that NewUnsent was given.
func (u *Unsent) AddFinding(rule *unread.Rule, name string) {
	u.survey.AddInner(rule, name, tabular.Value{Text: name})
}

func (u *Unsent) add(sent string, source int, others []int) {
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

// AddBody surveys the last record's request body, of which the fields at these paths are sent.
func (u *Unsent) AddBody(body gjson.Result, sent []string) { u.addFields(body, "", sent) }

// harmless fields leave the server's work as it is.
var harmless = []string{"stream", "stream_options", "user", "metadata", "store"}

func (u *Unsent) addFields(object gjson.Result, within string, sent []string) {
	for key, value := range object.ForEach {
		path := within + key.Str
		switch name := "body." + path; {
		case slices.Contains(sent, path):
			u.addMessages(name, value)
		case path == "model":
			u.addValue(model, name, value)
		case value.IsObject() && slices.ContainsFunc(sent, func(s string) bool { return strings.HasPrefix(s, path+".") }):
			u.addFields(value, path+".", sent)
		case !slices.Contains(harmless, path):
			u.addValue(settings, name, value)
		}
	}
}

func (u *Unsent) addValue(rule *unread.Rule, name string, value gjson.Result) {
	if value.Type != gjson.Null {
		u.survey.AddInner(rule, name, tabular.Value{Text: value.Raw})
	}
}

// addMessages also serves for other lists whose items may be marked for a cache, such as tools.
func (u *Unsent) addMessages(name string, list gjson.Result) {
	if !list.IsArray() {
		return
	}
	for _, message := range list.ForEach {
		u.addExtras(name, message)
		for key, value := range message.ForEach {
			switch key.Str {
			case "tool_calls", "function_call":
				if u.onlyText {
					u.addValue(&u.toolCalls, name+"."+key.Str, value)
				}
			case "image", "images", "audio", "video", "attachments":
				u.addValue(&u.media, name+"."+key.Str, value)
			case "name":
				if role := message.Get("role").Str; !u.onlyText && role != "" && role != "tool" && role != "function" {
					u.addValue(extras, name+".name", value)
				}
			case "content", "parts":
				for _, part := range value.Array() {
					u.addExtras(name, part)
				}
			}
		}
	}
}

func (u *Unsent) addExtras(name string, item gjson.Result) {
	if u.onlyText || !item.IsObject() {
		return
	}
	for key, value := range item.ForEach {
		switch {
		case slices.Contains([]string{"cache_control", "reasoning", "reasoning_content"}, key.Str):
			u.addValue(extras, name+"."+key.Str, value)
		case key.Str == "type" && slices.Contains([]string{"reasoning", "thinking", "redacted_thinking"}, value.Str):
			u.addValue(extras, name+"."+value.Str, value)
		}
	}
}

// Notes says what was not sent.
func (u *Unsent) Notes() []string {
	for _, rule := range u.rivals {
		rule.Say = fmt.Sprintf("that text is not sent, since the prompts were taken from %s; name the right column with columns.prompt",
			strings.Join(u.sources, " and "))
	}
	if !u.onlyText {
		u.media.Say = "it is not sent, so the work on it is in no figure; write an image as a part of a message's content"
		u.toolCalls.Say = "it is not sent; write the calls that belong to the prompt into its messages"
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
