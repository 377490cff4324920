package protocol

import (
	"slices"

	"assay/internal/request"
)

// reply is what every decoder has.
type reply struct {
	options *Options
	out     *request.Delta
	failed  bool // the event reports an error
}

// begin readies a decoder for an event that does not fit its frame. It reports whether there is more to read.
func (d *reply) begin(f *frame, data []byte, into *request.Delta) bool {
	f.forget()
	into.Reset()
	d.out, d.failed, into.Last = into, false, string(data) == "[DONE]"
	return !into.Last
}

func (d *reply) modelName(s *scanner) {
	if s.peek() != '"' {
		s.skip()
		return
	}
	name, _ := s.quoted()
	model := appendUnescaped(d.out.Model[:0], name)
	asked := func(name string) bool { return name == string(model) }
	if asked(d.options.Model) || slices.ContainsFunc(d.options.Adapters, asked) {
		model = model[:0]
	}
	d.out.Model = model
}

func (d *reply) errorMember(s *scanner) { d.failed = isError(s.skip()) || d.failed }

// isError passes over the empty values with which some servers say "no error".
func isError(value []byte) bool {
	switch string(value) {
	case "", "null", "false", `""`, "{}":
		return false
	}
	return true
}
