package workload

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"image"
	"image/jpeg"
	"slices"
	"sync"

	"assay/internal/request"
)

// A generated image is a JPEG of tiles with a restart marker between them, so each is coded on its own.
// Only the first tile differs from image to image, and the rest are copied, already in base64.
const (
	tileSize    = 16
	tileQuality = 85
	// grain brings a tile to a photograph's two bits or so a pixel.
	grain = 22
)

// JPEG's markers, each of which follows 0xff.
const (
	startOfFrame    = 0xc0
	firstRestart    = 0xd0
	endOfImage      = 0xd9
	startOfScan     = 0xda
	restartInterval = 0xdd
	comment         = 0xfe
)

type images struct {
	count, width, height int
	laterTiles           func() string
}

// SetImages adds that many generated images to each turn.
func (w *Workload) SetImages(count, width, height int) {
	tiles := ((width + tileSize - 1) / tileSize) * ((height + tileSize - 1) / tileSize)
	w.images = images{count, width, height, sync.OnceValue(func() string { return laterTiles(tiles - 1) })}
}

// HasImages reports whether generated prompts hold images.
func (w *Workload) HasImages() bool { return w.images.count > 0 }

// Illustrated is a user's message with the images of that request and turn. They follow the text, whose start may be shared.
func (w *Workload) Illustrated(text string, salt uint64, id, turn int) []request.Message {
	messages := userMessage(text)
	for n := range w.images.count {
		// A conversation has under 2¹⁰ turns, and a turn at most 2⁶ images.
		url := w.images.url(uint64(newSplitMix(salt, uint64(id)<<16|uint64(turn)<<6|uint64(n))))
		messages[0].Parts = append(messages[0].Parts, request.Part{Kind: request.Image, URL: url})
	}
	return messages
}

// url spells the number in black and white squares, since servers know an image by its decoded pixels.
func (m images) url(number uint64) string {
	head, scanHead, scan := encodeTile(func(x, y int) uint8 { return uint8(number>>(y/2*8+x/2)&1) * 255 }, 128, 128)
	size := head[bytes.Index(head, []byte{0xff, startOfFrame})+5:]
	binary.BigEndian.PutUint16(size, uint16(m.height))
	binary.BigEndian.PutUint16(size[2:], uint16(m.width))
	start := slices.Concat(head, []byte{0xff, restartInterval, 0, 4, 0, 1})
	// A comment pads the start to whole groups of base64.
	padding := 3 - (len(start)+4+len(scanHead)+len(scan))%3
	start = slices.Concat(start, []byte{0xff, comment, 0, byte(2 + padding)}, []byte("   ")[:padding], scanHead, scan)
	return "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(start) + m.laterTiles()
}

func laterTiles(n int) string {
	random := newSplitMix(0, 0)
	palette := make([][]byte, min(n, 256))
	for i := range palette {
		shade := func() uint8 { return 96 + uint8(random.next()%64) }
		ground := shade()
		_, _, palette[i] = encodeTile(func(int, int) uint8 { return ground + uint8(random.next()%grain) }, shade(), shade())
	}
	var scan []byte
	for i := range n {
		scan = append(append(scan, 0xff, firstRestart+byte(i%8)), palette[random.next()%uint64(len(palette))]...)
	}
	return base64.StdEncoding.EncodeToString(append(scan, 0xff, endOfImage))
}

// encodeTile gives the segments before the scan, the scan's header, and its coded pixels.
func encodeTile(luma func(x, y int) uint8, blue, red uint8) (head, scanHead, scan []byte) {
	tile := image.NewYCbCr(image.Rect(0, 0, tileSize, tileSize), image.YCbCrSubsampleRatio444)
	for i := range tile.Y {
		tile.Y[i], tile.Cb[i], tile.Cr[i] = luma(i%tileSize, i/tileSize), blue, red
	}
	var out bytes.Buffer
	_ = jpeg.Encode(&out, tile, &jpeg.Options{Quality: tileQuality})
	file, at := out.Bytes(), 2
	after := func(segment int) int { return segment + 2 + int(binary.BigEndian.Uint16(file[segment+2:])) }
	for file[at+1] != startOfScan {
		at = after(at)
	}
	return file[:at], file[at:after(at)], file[after(at) : len(file)-2]
}
