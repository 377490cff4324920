package importer

import (
	"slices"
	"strings"

	"assay/internal/row"
)

// noteGaps says what the file lacks, and what follows from that.
func (b *Benchmark) noteGaps() {
	var lacks []string
	for _, each := range [][2]string{{"ttft", "TTFT"}, {"tpot", "TPOT"}, {"stall", "stalls"}, {"input", "input length"}, {"output", "output length"}} {
		if !b.Has(each[0]) {
			lacks = append(lacks, each[1])
		}
	}
	if lacks != nil {
		b.Note("not_recorded", "the file does not record %s, so those figures are null", strings.Join(lacks, " or "))
	}
	if b.Untimed {
		b.Note("no_timestamps", "the file has no timestamps, so there is no throughput or cost, and a growing backlog cannot be seen")
	}
	some := func(is func(row.Request) bool) bool { return slices.ContainsFunc(b.Requests, is) }
	if some(func(r row.Request) bool { return r.Outcome == valid && r.TokenSource == fromTokenizer }) {
		b.Note("own_tokenizer", "tokens were counted by the tool's tokenizer, which may not be the server's")
	}
	if some(func(r row.Request) bool { return r.Phase == measured && r.Outcome == cancelled }) {
		b.Note("cut_off", "the tool cancelled requests that were still running; they are in no figure, which favours fast requests")
	}
	if some(func(r row.Request) bool { return r.Outcome != valid && r.Error == noReason }) {
		b.Note("unexplained_failures", "failures for which the file gives no reason are counted as server_error")
	}
}
