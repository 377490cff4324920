package workload

import (
	"errors"
	"hash/fnv"
	"math"
	"strconv"
	"strings"

	"assay/internal/lib/tabular"
)

// SetBlocks names the blocks of the i-th row, and is called for every row in order.
// Blocks stays nil until some row has one.
func (w *Workload) SetBlocks(i int, ids []int32) {
	if w.Blocks == nil && len(ids) > 0 {
		w.Blocks = make([][]int32, i)
	}
	if w.Blocks != nil {
		w.Blocks = append(w.Blocks, ids)
	}
}

// readBlocks takes a list as JSON, Python or NumPy prints one.
func (w *Workload) readBlocks(r *tabular.Reader, i int) error {
	v, err := r.Value(blocksColumn)
	if err != nil {
		return err
	}
	if v.Blank() {
		w.SetBlocks(i, nil)
		return nil
	}
	list := strings.TrimSpace(v.Text)
	if list[0] != '[' || list[len(list)-1] != ']' || strings.Contains(list, "...") || strings.ContainsAny(list[1:], "[{") {
		return r.Errorf(blocksColumn, "is not a whole list of block ids; write it as [1, 2, 3]")
	}
	names := strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune("[],;\"' \t\n", c) })
	ids := make([]int32, len(names))
	for k, name := range names {
		ids[k] = blockID(name)
	}
	w.SetBlocks(i, ids)
	return nil
}

// blockID keeps a small number, and hashes any other name. Two names that
// collide matter only if they also follow the same blocks.
func blockID(name string) int32 {
	if x, err := strconv.ParseFloat(name, 64); err == nil && x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32 {
		return int32(x)
	}
	h := fnv.New32a()
	h.Write([]byte(name))
	return int32(h.Sum32())
}

// usualBlockSizes starts with Mooncake's and Bailian's, which win a tie.
var usualBlockSizes = []int{512, 16, 64, 256, 128, 32, 1024, 2048, 8, 4, 1}

// settleBlocks takes the size with which nine rows in ten have a block for each part of their input.
// Some logs name a last block that is not full, and some do not.
func (w *Workload) settleBlocks(stated int) error {
	if w.Blocks == nil && stated > 0 {
		return errors.New("names no prefix blocks (hash_ids); remove blockTokens")
	}
	if w.BlockTokens = stated; w.Blocks == nil || stated > 0 {
		return nil
	}
	best := 0
	for _, size := range usualBlockSizes {
		var named, roundedUp, roundedDown int
		for i, ids := range w.Blocks {
			if len(ids) == 0 {
				continue
			}
			named++
			switch input := int(w.Rows[i].Input); len(ids) {
			case (input + size - 1) / size:
				roundedUp++
			case input / size:
				roundedDown++
			}
		}
		if score := 2*roundedUp + roundedDown; 10*(roundedUp+roundedDown) >= 9*named && score > best {
			best, w.BlockTokens = score, size
		}
	}
	return nil
}

// blockText is a prompt of that many words, in which each block has a text decided by its id and the
// salt. Words past the last block are the request's own.
func (w *Workload) blockText(salt uint64, ids []int32, wordsPerBlock float64, words, own int) string {
	text := make([]byte, 0, words*(wordLength+1))
	written := 0
	add := func(salt uint64, k, upTo int) {
		if upTo <= written {
			return
		}
		opening := textOpening
		if written > 0 {
			// A later block need only differ from those that follow the same ones, and a short one would be mostly opening.
			opening = min(textOpening, 1+(upTo-written)/16)
		}
		text, written = w.appendProse(text, salt, k, upTo-written, opening), upTo
	}
	for i, id := range ids {
		add(salt, int(uint32(id)), min(words, int(math.Round(float64(i+1)*wordsPerBlock))))
	}
	add(^salt, own, words)
	return string(text[1:])
}
