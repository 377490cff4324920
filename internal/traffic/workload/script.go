package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"assay/internal/request"
)

// bytesPerToken estimates the length of real text, which only the server can count.
const bytesPerToken = 4

// Script is the user's side of a conversation. It has at least one turn.
type Script []Turn

// Turn is the messages, at least one, that a request adds to the conversation, and its cap on output tokens.
type Turn struct {
	Messages []request.Message
	Cap      int32
	Settings *request.Settings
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

func (t Turn) estimate() int { return (t.bytes() + bytesPerToken - 1) / bytesPerToken }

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
	return Row{Input: int32(min(s[0].estimate(), math.MaxInt32)), Output: s[0].Cap, Weight: 1, Clipped: clipped}
}

// clip lowers caps, shortens a first turn that is too long, and ends the conversation
// before a turn that could be, were every reply to reach its cap.
func (s Script) clip(maxInput, maxOutput int) (_ Script, clipped bool) {
	for maxInput > 0 && s[0].estimate() > maxInput {
		messages := s[0].Messages
		longest := &messages[0]
		for i := range messages {
			if len(messages[i].Text()) > len(longest.Text()) {
				longest = &messages[i]
			}
		}
		text := longest.Text()
		keep := max(len(text)-(s[0].bytes()-maxInput*bytesPerToken), len(text)/2)
		*longest, clipped = request.TextMessage(longest.Role, strings.ToValidUTF8(text[:keep], "")), true
	}
	history := 0
	for i := range s {
		if history += s[i].estimate(); maxInput > 0 && history > maxInput {
			return s[:i], true
		}
		if maxOutput > 0 && int(s[i].Cap) > maxOutput {
			s[i].Cap, clipped = int32(maxOutput), true
		}
		history += int(s[i].Cap)
	}
	return s, clipped
}

// Needs is the context that a row takes, with its later turns as long as its first.
// Of real text it is half the estimate for the first turn, so that only what cannot fit is refused.
func (w *Workload) Needs(r Row) int {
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
		sum.Write(buffer)
	}
	if w.System > 0 || w.Turns > 1 || w.Think > 0 {
		fmt.Fprint(sum, w.System, w.Systems, w.Turns, int64(w.Think))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// appendHashed must keep its form: a run whose workload hashes otherwise cannot be resumed.
func (t Turn) appendHashed(dst []byte) []byte {
	messages := make([]string, len(t.Messages))
	for i, m := range t.Messages {
		messages[i] = fmt.Sprintf("{%q %q}", m.Role, m.Text())
	}
	return fmt.Appendf(dst, "[%s] %d;", strings.Join(messages, " "), t.Cap)
}
