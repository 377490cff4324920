package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http/httputil"
	"strings"
	"testing"
)

func FuzzBody(f *testing.F) {
	f.Add("2\r\nab\r\nA;x=y\r\n0123456789\r\n0\r\n")
	f.Add("ffffffffffffffffff\r\na")
	f.Add("1\r\nab\r\n0\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		source := strings.NewReader(text)
		theirs := bufio.NewReader(source)
		want, wantErr := io.ReadAll(httputil.NewChunkedReader(theirs))
		if wantErr == nil {
			// That reader stops short of the trailers, so end them here.
			text = text[:len(text)-source.Len()-theirs.Buffered()] + "\r\n"
		}
		b := body{reader: bufio.NewReader(strings.NewReader(text)), chunked: true}
		var got, piece []byte
		var err error
		for err == nil {
			piece, err = b.next()
			got = append(got, piece...)
		}
		if wantErr == nil && (!errors.Is(err, io.EOF) || !bytes.Equal(got, want)) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}
