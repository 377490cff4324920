// Package gguf reads what a GGUF model file says about itself. llama.cpp does
// not report the precision that it loaded, so the file is the only witness.
package gguf

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"strings"
)

// Header describes a model. What the file does not say is zero.
type Header struct {
	// FileType is one of FileTypes, or "unknown(N)" for a number newer than this
	// package. In a file without general.file_type it is the type that holds most
	// weights; that cannot tell the mixes apart, so it may be "q3_k", "q4_k" or "q5_k".
	FileType      string
	Architecture  string
	Name          string
	ContextLength int // as trained, not as served
}

var (
	errNotGGUF   = errors.New("not a GGUF file")
	errPointer   = errors.New("a Git LFS pointer, not the model; fetch it with `git lfs pull`")
	errTruncated = errors.New("the GGUF file is truncated or damaged; fetch or convert it again")
)

// Read reads the header of the GGUF file at path, and none of its weights.
func Read(path string) (Header, error) {
	// Opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return Header{}, err
	}
	if !info.Mode().IsRegular() {
		return Header{}, fmt.Errorf("%s: %w: it is not a regular file", path, errNotGGUF)
	}
	f, err := os.Open(path)
	if err != nil {
		return Header{}, err
	}
	defer f.Close()
	h, err := parse(f, info.Size())
	if err != nil {
		return Header{}, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func parse(r io.Reader, size int64) (Header, error) {
	d := &decoder{r: bufio.NewReaderSize(r, 64<<10), left: uint64(size), order: binary.LittleEndian}
	if err := readPreamble(d); err != nil {
		return Header{}, err
	}
	tensors, pairs := d.uint(8), d.uint(8)
	h := readMetadata(d, pairs)
	dominant := readTensors(d, tensors)
	if d.err != nil {
		return Header{}, d.err
	}
	if h.FileType == "" {
		h.FileType = dominant
	}
	return h, nil
}

func readPreamble(d *decoder) error {
	const pointer = "version https://git-lfs"
	start, err := d.r.Peek(len(pointer))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case string(start) == pointer:
		return errPointer
	case !bytes.HasPrefix(start, []byte("GGUF")):
		return errNotGGUF
	}
	d.skip(4, 1)
	version := uint32(d.uint(4))
	if version&0xffff == 0 { // nothing else marks a big-endian file
		d.order, version = binary.BigEndian, bits.ReverseBytes32(version)
	}
	if d.err == nil && version != 2 && version != 3 {
		return fmt.Errorf("GGUF version %d is not supported, only 2 and 3", version)
	}
	return d.err
}

func readMetadata(d *decoder, pairs uint64) Header {
	var h Header
	contexts := map[string]uint64{} // the architecture that picks one may come later
	for range d.atMost(pairs, maxPairs, "metadata entries") {
		key, kind := d.string(), d.uint(4)
		if d.err != nil {
			break
		}
		architecture, isContext := strings.CutSuffix(key, ".context_length")
		switch {
		case key == "general.architecture":
			h.Architecture = d.text(key, kind)
		case key == "general.name":
			h.Name = d.text(key, kind)
		case key == "general.file_type":
			if n := d.natural(key, kind); n != guessedFileType {
				h.FileType = name(fileTypes, n&^guessedFileType)
			}
		case isContext && len(architecture) <= maxArchitecture && !strings.Contains(architecture, "."):
			contexts[architecture] = d.natural(key, kind)
		default:
			d.skipValues(kind, 1, 0)
		}
	}
	h.ContextLength = int(min(contexts[h.Architecture], math.MaxInt))
	return h
}

// readTensors returns the name of the type that holds the most weights.
func readTensors(d *decoder, tensors uint64) string {
	weights := map[uint64]float64{} // floats, since hostile shapes overflow integers
	var dominant, lastOffset uint64
	for range d.atMost(tensors, maxTensors, "tensors") {
		d.skip(d.uint(8), 1)
		n := 1.0
		for range d.atMost(d.uint(4), maxDimensions, "tensor dimensions") {
			n *= float64(d.uint(8))
		}
		kind := d.uint(4)
		lastOffset = max(lastOffset, d.uint(8))
		if d.err != nil {
			return ""
		}
		if weights[kind] += n; weights[kind] > weights[dominant] {
			dominant = kind
		}
	}
	// An interrupted download has a whole header, so look where the weights should be.
	if lastOffset > d.left {
		d.fail(errTruncated)
	}
	if weights[dominant] == 0 {
		return ""
	}
	return name(tensorTypes, dominant)
}
