package wire

import (
	"strings"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

// readCalls takes the event that has just been decoded.
func (s *stream) readCalls(kind eventKind, data []byte) {
	if s.whole {
		return
	}
	var name []byte
	if kind == namedEvent {
		name = s.events.name()
	}
	if s.calls == nil {
		s.calls = new(protocol.CallReader)
	}
	if s.calls.Read(name, data, &s.delta); s.calls.Size() > maxText {
		fail(s.result, errLongAnswer, s.now)
	}
}

func (s *stream) keepCalls() {
	if s.calls == nil {
		return
	}
	for _, call := range s.calls.Calls() {
		s.result.Calls = append(s.result.Calls, request.Call{
			Name: strings.ToValidUTF8(call.Name, "\uFFFD"), Arguments: strings.ToValidUTF8(call.Arguments, "\uFFFD"),
		})
	}
}
