package gguf

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Limits far above any real model's, so that no size in a file decides how much
// memory or stack is used. Time is bounded by the file's length.
const (
	maxPairs        = 1 << 16
	maxTensors      = 1 << 20
	maxDimensions   = 8
	maxString       = 1 << 16
	maxArchitecture = 256
	maxNesting      = 8
)

// The kinds of metadata value.
const (
	kindUint8 = iota
	kindInt8
	kindUint16
	kindInt16
	kindUint32
	kindInt32
	kindFloat32
	kindBool
	kindString
	kindArray
	kindUint64
	kindInt64
	kindFloat64
)

var widths = map[uint64]uint64{
	kindUint8: 1, kindInt8: 1, kindBool: 1,
	kindUint16: 2, kindInt16: 2,
	kindUint32: 4, kindInt32: 4, kindFloat32: 4,
	kindUint64: 8, kindInt64: 8, kindFloat64: 8,
}

// A decoder keeps its first error, and reads zeros from then on.
type decoder struct {
	r     *bufio.Reader
	left  uint64 // bytes
	order binary.ByteOrder
	err   error
}

func (d *decoder) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errTruncated
	}
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) damaged(format string, args ...any) {
	d.fail(fmt.Errorf("the GGUF header is damaged: "+format, args...))
}

// take accounts for count items of a width, if the file has that much left.
func (d *decoder) take(count, width uint64) bool {
	if count > d.left/width {
		d.fail(errTruncated)
	}
	if d.err != nil {
		return false
	}
	d.left -= count * width
	return true
}

func (d *decoder) skip(count, width uint64) {
	if d.take(count, width) {
		_, err := d.r.Discard(int(count * width))
		d.fail(err)
	}
}

func (d *decoder) bytes(n uint64) []byte {
	b := make([]byte, n)
	if d.take(n, 1) {
		_, err := io.ReadFull(d.r, b)
		d.fail(err)
	}
	return b
}

func (d *decoder) uint(width uint64) uint64 {
	b := d.bytes(width)
	switch width {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(d.order.Uint16(b))
	case 4:
		return uint64(d.order.Uint32(b))
	default:
		return d.order.Uint64(b)
	}
}

func (d *decoder) atMost(n, limit uint64, what string) uint64 {
	if n > limit {
		d.damaged("it claims %d %s", n, what)
		return 0
	}
	return n
}

func (d *decoder) string() string {
	return string(d.bytes(d.atMost(d.uint(8), maxString, "bytes for a name")))
}

// text reads a value that must be a string.
func (d *decoder) text(key string, kind uint64) string {
	if kind != kindString {
		d.damaged("%q is not a string", key)
	}
	return d.string()
}

// natural reads a value that must be an integer, of any width, and not negative.
func (d *decoder) natural(key string, kind uint64) uint64 {
	switch kind {
	case kindUint8, kindUint16, kindUint32, kindUint64:
		return d.uint(widths[kind])
	case kindInt8, kindInt16, kindInt32, kindInt64:
		if n := d.uint(widths[kind]); n>>(8*widths[kind]-1) == 0 {
			return n
		}
	}
	d.damaged("%q is not a whole number", key)
	return 0
}

func (d *decoder) skipValues(kind, count uint64, depth int) {
	switch {
	case widths[kind] > 0:
		d.skip(count, widths[kind])
	case kind == kindString:
		for ; count > 0 && d.err == nil; count-- {
			d.skip(d.uint(8), 1)
		}
	case kind != kindArray:
		d.damaged("a value has the unknown type %d", kind)
	case depth == maxNesting:
		d.damaged("arrays are nested more than %d deep", maxNesting)
	default:
		for ; count > 0 && d.err == nil; count-- {
			d.skipValues(d.uint(4), d.uint(8), depth+1)
		}
	}
}
