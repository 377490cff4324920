package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
)

var errChunking = fmt.Errorf("%w: bad chunked encoding", errNotHTTP)

// body yields a response's bytes as they arrive, in place.
//
// net/http's chunked reader holds back what it has while it waits for the rest
// of a chunk, which would give a complete event the time of a later one.
type body struct {
	reader     *bufio.Reader
	left       int64 // bytes to the end of the chunk, or of the body
	chunked    bool
	untilClose bool
	inChunks   bool // a chunk has been read, so a line end precedes the next size
}

func newBody(reader *bufio.Reader, response *http.Response) body {
	switch {
	case response.Body == http.NoBody:
		return body{reader: reader}
	case len(response.TransferEncoding) > 0:
		return body{reader: reader, chunked: true}
	case response.ContentLength < 0:
		return body{reader: reader, left: math.MaxInt64, untilClose: true}
	}
	return body{reader: reader, left: response.ContentLength}
}

// next returns some bytes, valid until the next call, or an error. That is
// io.EOF only where the body is meant to end.
func (b *body) next() ([]byte, error) {
	if b.left == 0 && b.chunked {
		if err := b.beginChunk(); err != nil {
			return nil, err
		}
	}
	if b.left == 0 {
		return nil, io.EOF
	}
	if _, err := b.reader.Peek(1); err != nil {
		if b.untilClose {
			return nil, err
		}
		return nil, unexpected(err)
	}
	// Neither call can fail within what is buffered.
	piece, _ := b.reader.Peek(int(min(b.left, int64(b.reader.Buffered()))))
	_, _ = b.reader.Discard(len(piece))
	b.left -= int64(len(piece))
	return piece, nil
}

func (b *body) beginChunk() error {
	if b.inChunks {
		if line, err := b.line(); err != nil {
			return err
		} else if len(line) > 0 {
			return errChunking
		}
	}
	b.inChunks = true
	line, err := b.line()
	if err != nil {
		return err
	}
	if b.left = chunkSize(line); b.left < 0 {
		return errChunking
	}
	if b.left > 0 {
		return nil
	}
	b.chunked = false
	for {
		if trailer, err := b.line(); err != nil || len(trailer) == 0 {
			return err
		}
	}
}

func (b *body) line() ([]byte, error) {
	line, err := b.reader.ReadSlice('\n')
	switch {
	case err == nil:
		return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, errChunking
	}
	return nil, unexpected(err)
}

// chunkSize reads the hexadecimal size before any extension, or returns -1.
func chunkSize(line []byte) int64 {
	size := int64(-1)
	for _, c := range line {
		digit := hexDigit(c)
		switch {
		case c == ';' || c == ' ' || c == '\t':
			return size
		case digit < 0 || size > math.MaxInt64>>4:
			return -1
		}
		size = max(size, 0)<<4 | int64(digit)
	}
	return size
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func hexDigit(c byte) int {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return int(c - '0')
	case 'a' <= lower && lower <= 'f':
		return int(lower-'a') + 10
	}
	return -1
}
