package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A request holds what the simulator honours, in the form of no route. Other fields are ignored.
type request struct {
	model   string
	salt    string
	handoff handoff

	prompt   string // unless there are messages
	messages []message
	tools    []tool
	choice   string // "none", "required", or else the simulator's own
	onlyTool string // with "required"
	schema   string // of a reply in JSON

	limit     *int // on the output
	ignoreEOS bool
	stream    bool
	withUsage bool

	top   *int  // tokens to list at each position, if log-probabilities are asked for
	force []int // the ids of the reply's tokens

	inputs     []string // to embed
	dimensions int
	base64     bool
}

// A message's role is "tool" if it holds a tool's result.
type message struct {
	role  string
	parts []part
}

// A part is text, a call of the tool that text names, or an image.
type part struct {
	text      string
	arguments string // JSON
	image     *picture
}

type tool struct{ name, description, schema string }

func readTool(m members, schemaField string) tool {
	return tool{m.get("name").required().text(), m.get("description").text(), m.get(schemaField).rawObject()}
}

// adapter is the one that the request names, or "" for the model itself.
func (r *request) adapter(cfg Config) (string, *refusal) {
	switch {
	case len(cfg.Adapters) == 0 || r.model == "" || r.model == cfg.Model:
		return "", nil
	case slices.Contains(cfg.Adapters, r.model):
		return r.model, nil
	}
	return "", &refusal{http.StatusNotFound, "model_not_found", fmt.Sprintf(
		"the model %q does not exist; this server has %s, %s", r.model, cfg.Model, strings.Join(cfg.Adapters, ", "))}
}

func (r *request) newPrompt(adapter string) *prompt {
	p := newPrompt(r.salt)
	p.sum = hashText(p.sum, adapter)
	return p
}

func (r *request) tokenize(cfg Config, adapter string) *prompt {
	p := r.newPrompt(adapter)
	if r.messages == nil {
		p.add(r.prompt)
	} else {
		p.addChat(r.tools, r.messages, cfg.contextLength())
	}
	return p
}

// subject is the part of the prompt that the reply responds to.
func (r *request) subject() string {
	for _, m := range slices.Backward(r.messages) {
		if m.role == "user" {
			texts := make([]string, len(m.parts))
			for i, p := range m.parts {
				texts[i] = p.text
			}
			return strings.Join(texts, "\n")
		}
	}
	return r.prompt
}

// toolToCall is nil if the reply is text. pick chooses among the tools.
func (r *request) toolToCall(pick uint64) (*tool, *refusal) {
	switch {
	case r.onlyTool != "":
		if i := slices.IndexFunc(r.tools, func(t tool) bool { return t.name == r.onlyTool }); i >= 0 {
			return &r.tools[i], nil
		}
		return nil, invalid("tool_choice names %q, which is not among the tools", r.onlyTool)
	case len(r.tools) == 0 && r.choice == "required":
		return nil, invalid("tool_choice requires a call, but there are no tools")
	case len(r.tools) == 0 || r.choice == "none":
		return nil, nil
	case r.choice == "required" || r.messages[len(r.messages)-1].role == "user":
		return &r.tools[pick%uint64(len(r.tools))], nil
	}
	return nil, nil
}

// answer is the reply, in at most limit tokens.
func (r *request) answer(cfg Config, limit int) (*reply, *refusal) {
	rep := newReply(cfg, r.subject(), limit, r.limit != nil, r.ignoreEOS)
	called, refused := r.toolToCall(rep.id)
	if refused != nil {
		return nil, refused
	}
	schema, whose := r.schema, "the reply"
	if called != nil {
		rep.tool, schema, whose = called.name, called.schema, fmt.Sprintf("the tool %q", called.name)
	} else if schema == "" {
		return rep, nil
	}
	value, err := instance(schema, rep.id)
	if err != nil {
		return nil, invalid("the simulator cannot meet the schema of %s: %v", whose, err)
	}
	rep.sayJSON(value, limit, r.ignoreEOS)
	return rep, nil
}

// prepare turns a request into the work to schedule and the text to send.
func (r *request) prepare(cfg Config) (*sequence, *reply, *refusal) {
	adapter, refused := r.adapter(cfg)
	if refused != nil {
		return nil, nil, refused
	}
	p := r.tokenize(cfg, adapter)
	room := cfg.contextLength() - p.tokens
	limit := max(room, 1)
	if r.limit != nil {
		limit = *r.limit
	}
	switch {
	case p.tokens == 0:
		return nil, nil, invalid("prompt is empty")
	case limit < 1:
		return nil, nil, invalid("the output cap must be at least 1, not %d", limit)
	case limit > room:
		return nil, nil, tooLong(cfg, "the request needs %d for its prompt and %d for its output", p.tokens, limit)
	}
	rep, refused := r.answer(cfg, limit)
	if refused == nil && r.force != nil {
		refused = rep.holdTo(r.force)
	}
	if refused != nil {
		return nil, nil, refused
	}
	return &sequence{prompt: p.tokens, output: rep.tokens, keys: p.keys, adapter: adapter, luck: hashText(rep.id, "drafts")}, rep, nil
}
