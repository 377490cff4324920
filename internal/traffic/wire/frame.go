package wire

import "bytes"

// frame is the last chunk's JSON around its only text. Most chunks of a stream differ from
// the one before in nothing else, and comparing is several times cheaper than scanning.
type frame struct {
	around []byte
	cut    int     // where in around the text's string belongs
	text   *[]byte // the chunk's field that takes it; nil when there is no frame
}

// remember keeps the frame of the chunk that s has just read.
func (c *chunk) remember(s *scanner) {
	switch {
	case s.texts != 1:
		return
	case len(c.content) > 0:
		c.frame.text = &c.content
	case len(c.reasoning) > 0:
		c.frame.text = &c.reasoning
	default:
		return
	}
	c.frame.around = append(append(c.frame.around[:0], s.text[:s.textFrom]...), s.text[s.textTo:]...)
	c.frame.cut = s.textFrom
}

// refill reports whether data is the frame around one string. If so, that becomes the
// chunk's text, and all its other fields hold as they are.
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
