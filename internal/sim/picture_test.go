package sim

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"net/http"
	"net/http/httptest"
	"testing"
)

func drawn(format string, width, height int, shade uint8) []byte {
	canvas := image.NewGray(image.Rect(0, 0, width, height))
	canvas.Pix[len(canvas.Pix)-1] = shade
	var b bytes.Buffer
	switch format {
	case "png":
		_ = png.Encode(&b, canvas)
	case "jpeg":
		_ = jpeg.Encode(&b, canvas, nil)
	case "gif":
		_ = gif.Encode(&b, canvas, nil)
	case "webp": // the header of a lossless one, by RFC 9649
		size := uint32(width-1) | uint32(height-1)<<14
		b.WriteString("RIFF\x16\x00\x00\x00WEBPVP8L\x0a\x00\x00\x00\x2f")
		b.Write([]byte{byte(size), byte(size >> 8), byte(size >> 16), byte(size >> 24), 0, 0, 0, 0, 0})
	}
	return b.Bytes()
}

func base64Of(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

func TestImages(t *testing.T) {
	inEachDialect(t, "--context=100", func(t *testing.T, s speaker) {
		show := func(b []byte) *response { return s.say(fmt.Sprintf(s.image, base64Of(b))) }
		for _, format := range []string{"png", "jpeg", "gif", "webp"} {
			whole := drawn(format, 280, 85, 0)
			r := show(whole)
			equal(t, format, r.promptTokens(), 10*4+3)
			equal(t, format+" is new", r.get(s.usage), "[0,1]")
			equal(t, format+" cut short", show(whole[:len(whole)-3]).Code, 400)
		}
		equal(t, "again", show(drawn("png", 280, 85, 0)).get(s.usage), "[32,1]")
		equal(t, "another last pixel", show(drawn("png", 280, 85, 1)).get(s.usage), "[0,1]")
		equal(t, "over the context", show(drawn("png", 280, 280, 0)).Code, 400)
		equal(t, "not an image", show([]byte("words")).Code, 400)
		equal(t, "not base64", s.say(fmt.Sprintf(s.image, "?")).Code, 400)
	})
}

func TestAnImagesAddressIsNotFetched(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("fetched") }))
	defer host.Close()
	onBench(t, "", func(t *testing.T, b bench) {
		body := `{"max_tokens":1,"messages":[{"role":"user","content":[{"type":"image","source":{"type":"url","url":"` + host.URL + `"}}]}]}`
		equal(t, "tokens", b.call(t.Context(), messagesRoute, body).promptTokens(), 256+3)
	})
}
