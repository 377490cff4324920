package workload

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
)

// spanReader makes a session of each trace, whose spans may lie in several files.
type spanReader struct {
	*Workload
	sendsText bool
	cap       int32 // of real text, where a span shows none

	prompts              [][]callBlocks
	models               []string
	estimated, textless  int
	embeddings, textSize int
	origin               time.Time
}

// readSpanFiles reads real text if limit, its cap, is above 0, and otherwise lengths.
func readSpanFiles(name string, paths []string, limit int) (*Workload, error) {
	files, err := readDocuments(paths, readSpans)
	if err != nil {
		return nil, err
	}
	r := spanReader{Workload: &Workload{Timed: true, BlockTokens: textBlock / bytesPerToken}, sendsText: limit > 0, cap: int32(limit)}
	var traces [][]spanRequest
	for _, spans := range byTrace(slices.Concat(files...)) {
		requests, err := r.requests(spans)
		if err != nil {
			return nil, err
		}
		if len(requests) > 0 {
			traces = append(traces, requests)
		}
	}
	if traces == nil {
		return nil, fmt.Errorf("%s has no span of a request to a model; it needs gen_ai.operation.name \"chat\", and token counts or messages", name)
	}
	slices.SortStableFunc(traces, func(a, b []spanRequest) int { return a[0].start.Compare(b[0].start) })
	r.origin = traces[0][0].start
	for _, requests := range traces {
		r.add(requests)
	}
	if r.textSize > mostPromptBytes {
		return nil, fmt.Errorf("%s has over 1 GiB of prompts; use a sample of it", name)
	}
	r.finish()
	return r.Workload, nil
}

// byTrace keeps the first of a span that was exported twice.
func byTrace(spans []*otelSpan) (traces [][]*otelSpan) {
	place, seen := map[string]int{}, map[[2]string]bool{}
	for _, s := range spans {
		if _, known := place[s.trace]; !known {
			place[s.trace], traces = len(traces), append(traces, nil)
		}
		if key := [2]string{s.trace, s.id + "\x00" + jsonpath.First(s.source, "startTimeUnixNano", "start_time_unix_nano", "start_time").Raw}; !seen[key] {
			seen[key], traces[place[s.trace]] = true, append(traces[place[s.trace]], s)
		}
	}
	return traces
}

// checkParents refuses spans that descend from themselves.
func checkParents(spans []*otelSpan, byID map[string]*otelSpan) error {
	reachedFrom := map[*otelSpan]*otelSpan{}
	for _, first := range spans {
		s := first
		for ; s != nil && reachedFrom[s] == nil; s = byID[s.parent] {
			reachedFrom[s] = first
		}
		if s != nil && reachedFrom[s] == first {
			return s.errorf("is its own ancestor, through its parent %s; the spans form a cycle, so correct their parent ids", tabular.Excerpt(s.parent))
		}
	}
	return nil
}

// requests are those of one trace, in the order in which they started.
func (r *spanReader) requests(spans []*otelSpan) (requests []spanRequest, err error) {
	byID := map[string]*otelSpan{}
	for _, s := range spans {
		if s.id != "" {
			byID[s.id] = s
		}
	}
	if err := checkParents(spans, byID); err != nil {
		return nil, err
	}
	children := map[string][]spanRequest{}
	for _, s := range spans {
		if s.attribute("operation.name").Str == "embeddings" {
			r.embeddings++
		}
		if !s.generates() {
			continue
		}
		request, err := s.request(r.sendsText)
		if !s.failed() {
			request.output = cmp.Or(request.output, r.cap)
		}
		switch {
		case err != nil:
			return nil, err
		case request.output == 0 || request.input == 0:
			r.Dropped++
		case r.sendsText && request.turn.Messages == nil:
			return nil, s.errorf("has no gen_ai.input.messages; to send generated text of the spans' lengths, give the file under trace")
		default:
			requests, children[s.parent] = append(requests, request), append(children[s.parent], request)
		}
	}
	// A framework and the client below it may both record one request.
	requests = slices.DeleteFunc(requests, func(outer spanRequest) bool {
		return slices.ContainsFunc(children[outer.id], func(inner spanRequest) bool {
			return !inner.start.Before(outer.start) && !inner.end.After(outer.end) && inner.input == outer.input && inner.output == outer.output
		})
	})
	slices.SortStableFunc(requests, func(a, b spanRequest) int { return cmp.Or(a.start.Compare(b.start), a.end.Compare(b.end)) })
	return requests, nil
}

func (r *spanReader) add(requests []spanRequest) {
	s := Session{Name: fmt.Sprintf("trace %s in %s", tabular.Excerpt(requests[0].trace), requests[0].file), Calls: callsByTime(requests)}
	prompts, script := make([]callBlocks, len(requests)), make(Script, len(requests))
	for i, request := range requests {
		script[i], script[i].Cap = request.turn, request.output
		if r.models = append(r.models, request.attribute("request.model").Str); request.estimated {
			r.estimated++
		}
		switch {
		case r.sendsText:
			r.textSize += request.turn.bytes() + request.turn.imageBytes()
		case request.turn.Messages != nil:
			prompts[i].blocks = textBlocks(request.turn)
			prompts[i].tokensPerBlock = float64(r.BlockTokens) * float64(request.input) / float64(max(1, Script{request.turn}.row(false).Input))
		case len(s.Calls[i].After) > 0:
			r.textless++
			s.extendLongest(int32(i))
		}
	}
	if s.link(prompts, r.BlockTokens); r.sendsText {
		r.Scripts = append(r.Scripts, script)
	}
	r.prompts = append(r.prompts, prompts)
	r.AddSession(s, requests[0].start.Sub(r.origin))
}

// extendLongest guesses at the sharing of a call that has only a length.
func (s Session) extendLongest(call int32) {
	for _, before := range s.Calls[call].After {
		s.extend(call, before)
	}
}

// callsByTime has each request wait for those that had ended when it started, but not for one that another of them waits for.
func callsByTime(requests []spanRequest) []Call {
	calls := make([]Call, len(requests))
	// open are those that no request which has ended waits for.
	var open []int32
	for i, r := range requests {
		ended := func(earlier int32) bool { return !requests[earlier].end.After(r.start) }
		latest := int32(noCall)
		for _, earlier := range open {
			if ended(earlier) {
				latest = earlier
			}
		}
		open = slices.DeleteFunc(open, func(earlier int32) bool {
			return earlier < latest && !requests[earlier].end.After(requests[latest].start)
		})
		c, free := Call{Input: r.input, Output: r.output, From: noCall}, requests[0].start
		for _, earlier := range open {
			if !ended(earlier) {
				continue
			}
			if c.After = append(c.After, earlier); requests[earlier].end.After(free) {
				free = requests[earlier].end
			}
		}
		c.Pause = r.start.Sub(free)
		calls[i], open = c, append(open, int32(i))
	}
	return calls
}

func (r *spanReader) finish() {
	if r.WholeTurns = r.sendsText; r.sendsText {
		r.linkTexts()
	} else {
		r.linkAcross(r.prompts)
	}
	r.noteModels(slices.DeleteFunc(r.models, func(name string) bool { return name == "" }))
	note := func(n int, format string) {
		if n > 0 {
			r.Notes = append(r.Notes, fmt.Sprintf(format, words.Plural(n, "span")))
		}
	}
	note(r.estimated, "in %s a token count is missing: it is estimated from the text, at four bytes a token, or else the cap stands for the reply")
	note(r.textless, "in %s there are no messages to show what is shared: each is taken to extend the prompt before it, unless it is shorter")
	note(r.embeddings, "the requests for embeddings, in %s, are not sent")
}
