package protocol

import (
	"bytes"
	"errors"

	"assay/internal/request"
)

// embeddings is OpenAI's API for them. It has no output, and its reply comes whole.
var embeddings = dialect{
	inputs: []string{"input"}, carries: embeddingsCarry, input: embeddingsInput,
	decoder: func(o *Options) Decoder { return &vectorDecoder{reply{options: o}} },
}.api()

func embeddingsInput(w *writer, r *request.Request) {
	if w.key("input"); len(r.Inputs) == 0 {
		plainText(w, r)
		return
	}
	w.raw("[")
	for _, input := range r.Inputs {
		w.next().quote(input)
	}
	w.raw("]")
}

var errNotEmbeddings = errors.New("the reply is not a JSON list of embeddings")

// vectorDecoder counts a reply's vectors, and reads none of their numbers.
type vectorDecoder struct{ reply }

func (d *vectorDecoder) Decode(body []byte, into *request.Delta) error {
	into.Reset()
	d.out, d.failed = into, false
	var counts usage
	var found vectors
	s := &scanner{text: body}
	for more := s.open('{'); more; more = s.next('}') {
		switch string(s.key()) {
		case "data":
			found.read(s)
		case "usage":
			counts.read(s)
		case "model":
			d.modelName(s)
		case "error":
			d.errorMember(s)
		case "object":
			d.failed = string(s.skip()) == `"error"` || d.failed
		default:
			s.skip()
		}
	}
	switch {
	case !s.complete():
		return errNotEmbeddings
	case d.failed:
		return request.StreamFailure(body)
	case found.n == 0:
		return errNotEmbeddings
	case found.fault != "":
		return request.Fail(request.Malformed, found.fault)
	}
	// Some vendors give only a total, which with no output is the input.
	if counts.input.N == 0 {
		counts.input = counts.total
	}
	into.Usage, into.Vectors, into.Last = request.Usage{Input: counts.input, Cached: counts.cached}, found.n, true
	return nil
}

// vectors is what a reply's list held.
type vectors struct {
	n, size int
	fault   string
}

func (v *vectors) read(s *scanner) {
	for more := s.open('['); more; more = s.next(']') {
		size := 0
		for more := s.open('{'); more; more = s.next('}') {
			if string(s.key()) == "embedding" {
				size = vectorSize(s)
			} else {
				s.skip()
			}
		}
		switch v.n++; {
		case v.fault != "":
		case size == 0:
			v.fault = "a vector of the reply is empty, or holds what is not a number"
		case v.n > 1 && size != v.size:
			v.fault = "the reply's vectors differ in length"
		}
		v.size = size
	}
}

// vectorSize consumes a value. It returns how many numbers a list has, or how long a text in base64 is, and 0 for all else.
//
// A reply is megabytes of numbers, so a list is only searched, which is many times faster than scanning it.
// What servers write for a number that is not finite is null, NaN or Infinity.
func vectorSize(s *scanner) int {
	switch s.peek() {
	case '"':
		raw, _ := s.quoted()
		return len(raw) - bytes.Count(raw, []byte(`\`))
	case '[':
		list, _, closed := bytes.Cut(s.text[s.pos+1:], []byte("]"))
		if !closed || holdsAny(list, `["`) {
			break
		}
		if s.pos += len("[]") + len(list); len(bytes.TrimSpace(list)) == 0 || holdsAny(list, "nN") {
			return 0
		}
		return 1 + bytes.Count(list, []byte(","))
	}
	s.skip()
	return 0
}

// holdsAny is bytes.ContainsAny at the speed of bytes.IndexByte.
func holdsAny(text []byte, ascii string) bool {
	for i := range len(ascii) {
		if bytes.IndexByte(text, ascii[i]) >= 0 {
			return true
		}
	}
	return false
}
