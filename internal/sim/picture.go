package sim

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	_ "image/gif" // each of these registers a format
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp" // likewise
)

const (
	patchPixels = 28  // the side of the square that is one token
	remoteSide  = 448 // of an image that is known only by its address
)

// A picture is an image as the prompt sees it.
type picture struct {
	id     uint64 // of its content
	tokens int
}

func patches(pixels int) int { return (pixels + patchPixels - 1) / patchPixels }

// readImageURL never fetches anything.
func readImageURL(f field) *picture {
	url := f.required().text()
	if strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://") {
		return &picture{hashText(0, url), patches(remoteSide) * patches(remoteSide)}
	}
	kind, data, _ := strings.Cut(url, ",")
	if !f.must(strings.HasPrefix(kind, "data:") && strings.HasSuffix(kind, ";base64"), "be an HTTP address, or a data URL in base64") {
		return nil
	}
	return readImage(f, data)
}

// readImage checks an image's header and its end. Decoding its pixels would add
// more time to a request than the cost model does.
func readImage(f field, encoded string) *picture {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !f.must(err == nil, "hold an image in base64") {
		return nil
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if !f.must(err == nil && size.Width > 0 && size.Height > 0, "hold a PNG, JPEG, GIF or WebP image") ||
		!f.must(isWhole(data, format), "hold a whole image, and this one is cut short") ||
		!f.must(max(size.Width, size.Height) < 1<<16, "hold an image of at most 65535 pixels a side") {
		return nil
	}
	// Two checksums make 64 bits, at the speed of memory.
	id := uint64(crc32.ChecksumIEEE(data))<<32 | uint64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
	return &picture{id, patches(size.Width) * patches(size.Height)}
}

func isWhole(data []byte, format string) bool {
	switch format {
	case "png":
		return bytes.Contains(data, []byte("IEND\xaeB`\x82"))
	case "jpeg":
		return bytes.Contains(data, []byte("\xff\xd9"))
	case "gif":
		return bytes.HasSuffix(data, []byte(";"))
	}
	return int64(binary.LittleEndian.Uint32(data[4:])) <= int64(len(data)-8) // WebP opens with its length
}
