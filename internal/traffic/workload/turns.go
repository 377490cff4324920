package workload

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"assay/internal/lib/tabular"
	"assay/internal/request"
)

var errNotJSON = errors.New(`is not JSON; write messages as [{"role": "user", "content": "..."}]`)

// looksLikeMessages finds a list that was written into a cell of text.
var looksLikeMessages = regexp.MustCompile(`^\[\s*\{\s*["'](role|content|from|value)["']\s*:`).MatchString

// readConversation takes a list that ends with a tool's result, or in OpenAI's form with the user's message, as one
// request. Any other is a conversation. Its recorded replies give way to the server's own, unless there are tools.
func readConversation(text, dir string, offersTools bool) (Script, error) {
	list := gjson.Parse(text)
	if !list.IsArray() || !gjson.Valid(text) {
		return nil, errNotJSON
	}
	messages, err := readMessages(list, dir)
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	first, last := list.Get("0"), messages[len(messages)-1]
	switch {
	case last.Role == "tool", last.Role == "user" && (first.Get("role").Exists() || first.IsObject() && !first.Get("from").Exists()):
		return Script{{Messages: messages}}, nil
	case first.IsObject() && (offersTools || slices.ContainsFunc(messages, func(m request.Message) bool { return m.Role == "tool" })):
		return recordedTurns(messages), nil
	}
	return usersTurns(messages, first.IsObject()), nil
}

// recordedTurns has a request for each reply, with all that was recorded before it. The server's own
// replies cannot stand in: they would not make the calls that the recorded results answer.
func recordedTurns(messages []request.Message) (script Script) {
	from := 0
	for i, m := range messages {
		if (m.Role == "user" || m.Role == "tool") && (i+1 == len(messages) || messages[i+1].Role == "assistant") {
			script, from = append(script, Turn{Messages: slices.Clone(messages[from : i+1])}), i+1
		}
	}
	return script
}

// usersTurns leaves out the replies. Without roles, each message is a turn.
func usersTurns(messages []request.Message, hasRoles bool) (script Script) {
	var turn Turn
	var run []request.Part
	for i, m := range messages {
		if m.Role == "assistant" {
			continue
		}
		// Many templates refuse two messages in a row from one side.
		if last := len(turn.Messages) - 1; last < 0 || turn.Messages[last].Role != m.Role {
			joinLast(turn, run)
			turn.Messages, run = append(turn.Messages, m), run[:0]
		}
		run = append(run, m.Parts...)
		if m.Role == "user" && (!hasRoles || i+1 == len(messages) || messages[i+1].Role != "user") {
			joinLast(turn, run)
			script, turn = append(script, turn), Turn{}
		}
	}
	return script
}

// joinLast gives a turn's last message the parts of all that it stands for.
func joinLast(turn Turn, run []request.Part) {
	if last := len(turn.Messages) - 1; last >= 0 {
		turn.Messages[last].Parts = joinTexts(run, "\n\n")
	}
}

// pairCalls makes every request one that a server takes. It refuses a result that follows no call,
// and leaves out the calls that have no result, of which it gives the number.
func (s Script) pairCalls() (unanswered int, err error) {
	for _, turn := range s {
		answered := map[string]bool{}
		for i := len(turn.Messages) - 1; i >= 0; i-- {
			m := &turn.Messages[i]
			if m.Role == "tool" {
				answered[m.Parts[0].CallID] = true
				if i > 0 {
					continue
				}
			}
			if slices.ContainsFunc(m.Parts, isCall) {
				had := len(m.Parts)
				m.Parts = slices.DeleteFunc(m.Parts, func(p request.Part) bool { return isCall(p) && !answered[p.CallID] })
				unanswered += had - len(m.Parts)
				for _, p := range m.Parts {
					delete(answered, p.CallID)
				}
				if m.Parts = joinTexts(m.Parts, "\n"); m.Parts == nil {
					*m = request.TextMessage(m.Role, "")
				}
			}
			if len(answered) > 0 {
				return 0, fmt.Errorf("has a result for %s that does not come right after that call; put it there, or remove it",
					tabular.Excerpt(slices.Min(slices.Collect(maps.Keys(answered)))))
			}
		}
	}
	return unanswered, nil
}
