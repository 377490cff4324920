package workload

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/request"
)

// keepApart lets a request share a prefix only with those of its trial, group and turn.
func (s rowSampler) keepApart(r *request.Request, group, turn int) {
	mark := fmt.Sprintf("%012x", uint64(newSplitMix(uint64(newSplitMix(s.Salt, uint64(group))), uint64(turn)))>>16)
	switch {
	case s.TakesSalt:
		r.Salt = mark
	case !s.CacheOff:
		openWith(r, mark)
	}
}

// openWith puts the mark wherever a prompt may start, and changes nothing that the request shares with others.
func openWith(r *request.Request, mark string) {
	if r.Inputs != nil {
		r.Inputs = slices.Clone(r.Inputs)
		for i, input := range r.Inputs {
			r.Inputs[i] = mark + "\n" + input
		}
		return
	}
	r.Messages = slices.Clone(r.Messages)
	r.Messages[0].Parts = joinTexts(slices.Concat([]request.Part{{Kind: request.Text, Text: mark}}, r.Messages[0].Parts), "\n")
	// Some templates put the tools before the first message. A tool's name comes even earlier, but calls refer to that.
	if r.Settings != nil && len(r.Settings.Tools) > 0 {
		r.Settings = new(*r.Settings)
		r.Settings.Tools = slices.Clone(r.Settings.Tools)
		r.Settings.Tools[0].Description = strings.TrimSpace(mark + " " + r.Settings.Tools[0].Description)
	}
}
