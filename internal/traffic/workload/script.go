package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"assay/internal/request"
)

// bytesPerToken estimates the length of real text, which only the server can count.
const bytesPerToken = 4

// Script is the user's side of a conversation, or both sides of one with tools. It has at least one turn.
type Script []Turn

// Turn is the messages, at least one, that a request adds to the conversation, and its cap on output tokens.
type Turn struct {
	Messages []request.Message
	Cap      int32
	Settings *request.Settings

	place string // in its file
}

func userMessage(text string) []request.Message {
	return []request.Message{request.TextMessage("user", text)}
}

func (t Turn) bytes() (n int) {
	for _, m := range t.Messages {
		n += len(m.Text())
	}
	return n
}

func (t Turn) imageBytes() (n int) {
	for _, part := range partsOf(t.Messages) {
		n += len(part.URL)
	}
	return n
}

func (t Turn) empty() bool {
	return !slices.ContainsFunc(partsOf(t.Messages), func(p request.Part) bool { return p.Kind != request.Text || p.Text != "" })
}

func estimate(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// estimate leaves out images, whose tokens depend on the model.
func (t Turn) estimate() int { return estimate(t.bytes()) }

// toolBytes is the length of the tools, which a conversation's prompt has once.
func (s Script) toolBytes() (n int) {
	if settings := s[0].Settings; settings != nil {
		for _, tool := range settings.Tools {
			n += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
		}
	}
	return n
}

// recorded reports whether each later turn opens with the recorded reply, which takes the place of the server's.
func (s Script) recorded() bool {
	return len(s) > 1 && !slices.ContainsFunc(s[1:], func(t Turn) bool { return t.Messages[0].Role != "assistant" })
}

// upTo is the messages of the turns up to and including that one.
func (s Script) upTo(turn int) (messages []request.Message) {
	for _, t := range s[:turn+1] {
		messages = append(messages, t.Messages...)
	}
	return messages
}

func (s Script) text() string {
	var text strings.Builder
	for _, turn := range s {
		for _, m := range turn.Messages {
			text.WriteString(m.Text() + "\n\n")
		}
	}
	return text.String()
}

func (s Script) row(clipped bool) Row {
	return Row{Input: int32(min(estimate(s.toolBytes()+s[0].bytes()), math.MaxInt32)), Output: s[0].Cap, Weight: 1, Clipped: clipped}
}

// Clippable reports whether the first turn's tools and calls, which cannot be cut, leave room for its text.
func (s Script) Clippable(maxInput int) bool {
	fixed := s.toolBytes()
	for _, part := range partsOf(s[0].Messages) {
		if isCall(part) {
			fixed += len(part.Text)
		}
	}
	return maxInput == 0 || fixed < maxInput*bytesPerToken
}

// clip lowers caps, shortens a first turn that is too long, and ends the conversation
// before a turn that could be, were every reply to reach its cap.
func (s Script) clip(maxInput, maxOutput int) (_ Script, clipped bool) {
	if maxInput > 0 && s.Clippable(maxInput) {
		clipped = s[0].cut(maxInput*bytesPerToken - s.toolBytes())
	}
	history, recorded := estimate(s.toolBytes()), s.recorded()
	for i := range s {
		if history += s[i].estimate(); i > 0 && maxInput > 0 && history > maxInput {
			return s[:i], true
		}
		if maxOutput > 0 && int(s[i].Cap) > maxOutput {
			s[i].Cap, clipped = int32(maxOutput), true
		}
		if !recorded {
			history += int(s[i].Cap)
		}
	}
	return s, clipped
}

// cut shortens the longest texts and results until the turn has at most that many bytes, or each text to embed has.
func (t Turn) cut(most int) (clipped bool) {
	for {
		longest := &request.Part{}
		for _, m := range t.Messages {
			for i, part := range m.Parts {
				if !isCall(part) && len(part.Text) > len(longest.Text) {
					longest = &m.Parts[i]
				}
			}
		}
		text, over := longest.Text, t.bytes()-most
		if holdsInputs(t.Messages) {
			over = len(text) - most
		}
		if over <= 0 || text == "" {
			return clipped
		}
		longest.Text, clipped = strings.ToValidUTF8(text[:max(len(text)-over, len(text)/2)], ""), true
	}
}

// Fits says how many rows cannot fit a context of that many tokens, if any.
func (w *Workload) Fits(context int) error {
	if w.Sessions != nil {
		return w.sessionsFit(context)
	}
	longest, over := 0, 0
	for _, r := range w.Rows {
		if need := w.Needs(r); need > context {
			longest, over = max(longest, need), over+1
		}
	}
	if over == 0 {
		return nil
	}
	return fmt.Errorf("%d of its %d rows need more, up to %d", over, len(w.Rows), longest)
}

// Needs is the context that a row takes, with its later turns as long as its first.
// Of real text it is half the estimate for the first turn, so that only what cannot fit is refused.
// Each text to embed has a context of its own.
func (w *Workload) Needs(r Row) int {
	if w.Scripts != nil && w.batch > 0 {
		return min(int(r.Input), w.longestInput()) / 2
	}
	if w.Scripts != nil {
		return int(r.Input)/2 + int(r.Output)
	}
	return w.System + max(1, w.Turns)*(int(r.Input)+int(r.Output))
}

// Content is a hash of all that decides the requests. It stays the same when the file is saved in another form.
func (w *Workload) Content() string {
	sum := sha256.New()
	var buffer []byte
	for i, r := range w.Rows {
		buffer = buffer[:0]
		for _, field := range []uint64{uint64(r.Input), uint64(r.Output), uint64(r.At), uint64(math.Float32bits(r.Weight))} {
			buffer = binary.LittleEndian.AppendUint64(buffer, field)
		}
		if w.Blocks != nil {
			buffer = fmt.Append(buffer, w.BlockTokens, w.Blocks[i])
		}
		if w.Scripts != nil {
			for _, turn := range w.Scripts[i] {
				buffer = turn.appendHashed(buffer)
			}
		}
		if w.Sessions != nil {
			buffer = w.Sessions[i].appendHashed(fmt.Append(buffer, w.WholeTurns, w.BlockTokens), w.Scripts == nil)
		}
		sum.Write(buffer)
	}
	if w.System > 0 || w.Turns > 1 || w.Think > 0 {
		fmt.Fprint(sum, w.System, w.Systems, w.Turns, int64(w.Think))
	}
	w.hash(sum)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// appendHashed must keep its form: a run whose workload hashes otherwise cannot be resumed.
func (t Turn) appendHashed(dst []byte) []byte {
	messages := make([]string, len(t.Messages))
	for i, m := range t.Messages {
		messages[i] = fmt.Sprintf("{%q %q}", m.Role, m.Text())
		if len(m.Parts) != 1 || m.Parts[0].Kind != request.Text {
			stored, _ := json.Marshal(m)
			messages[i] = string(stored)
		}
	}
	if t.Settings != nil {
		stored, _ := json.Marshal(t.Settings)
		dst = append(dst, stored...)
	}
	return fmt.Appendf(dst, "[%s] %d;", strings.Join(messages, " "), t.Cap)
}
