package facts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Router notes what a router does to the measurement, whether the cell declares it or not. Ask once the servers have generated.
func (s Subject) Router(ctx context.Context, f *List) {
	c := s.Cell
	salt, off := c.CacheFields()
	if found := s.Site.FindRouters(ctx, c, s.Deployment); len(found) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(found)))
		text := fmt.Sprintf("%s is a router (%s), so no server's readings were taken there, and at most one server behind it was checked; list those servers in replicaUrls",
			cmp.Or(name, "what was taken for the server"), found[name])
		if c.Router == nil && (salt != "" || off != nil) {
			text += ". If it drops the request fields that keep trials apart, repeated prompts hit the cache, and cost less"
		}
		f.Note("caveat_behind_router", text)
	}
	if c.Router == nil {
		return
	}
	var lost []string
	if dropped := c.DroppedOf(c.Serving.Body); dropped != nil {
		lost = append(lost, "the router is not known to pass on "+strings.Join(dropped, ", ")+" of body, so the servers may have worked without")
	}
	direct := *c
	direct.Router = nil
	if direct.Forced() && !c.Forced() {
		lost = append(lost, "the router drops the field that forces the output length, so replies may be shorter than the workload's")
	}
	// The workload's prompts then open with a mark of their trial, which a question cannot.
	usualSalt, usualOff := direct.CacheFields()
	unguarded := salt == "" && off == nil && (usualSalt != "" || usualOff != nil)
	if stages := s.Site.Experiment.Stages; unguarded && (c.Engine.Cache.Reset == "" || c.Attached()) && stages.Noise.Prompts+len(stages.Fidelity) > 0 {
		lost = append(lost, "the field that keeps prefix caches apart may not pass the router; timed trials are kept apart by their text, "+
			"but a prompt that is sent again to compare its answers may hit the cache")
	}
	f.Note("caveat_router_drops", strings.Join(lost, "; "))
}
