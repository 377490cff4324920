package protocol

import (
	"bytes"

	"assay/internal/request"
)

// frame is the last chunk's JSON around its only text. Most chunks of a stream differ from
// the one before in nothing else, and comparing is several times cheaper than scanning.
type frame struct {
	around []byte
	cut    int     // where in around the text's string belongs
	text   *[]byte // the delta's field that takes it; nil when there is no frame
}

// remember keeps the frame of the chunk that s has just read into d.
func (f *frame) remember(s *scanner, d *request.Delta) {
	switch {
	case s.texts != 1:
		return
	case len(d.Answer) > 0:
		f.text = &d.Answer
	case len(d.Reasoning) > 0:
		f.text = &d.Reasoning
	default:
		return
	}
	f.around = append(append(f.around[:0], s.text[:s.textFrom]...), s.text[s.textTo:]...)
	f.cut = s.textFrom
}

// forget must come before the delta is changed in any other way.
func (f *frame) forget() { f.text = nil }

// refill reports whether data is the frame around one string. If so, that becomes the
// delta's text, and all its other fields hold as they are.
func (f *frame) refill(data []byte) bool {
	if f.text == nil || len(data) <= len(f.around) {
		return false
	}
	end := f.cut + len(data) - len(f.around)
	if !bytes.Equal(data[:f.cut], f.around[:f.cut]) || !bytes.Equal(data[end:], f.around[f.cut:]) {
		return false
	}
	s := scanner{text: data[f.cut:end]}
	*f.text = s.appendString((*f.text)[:0])
	return s.complete()
}
