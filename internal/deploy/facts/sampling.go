package facts

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// samplingDefaults is what the server puts in the sampling fields that our requests leave unset, or "" if that is unknown.
func (s *server) samplingDefaults(ctx context.Context) string {
	stated := s.says(ctx, "sampling_defaults")
	// A server logs its defaults only if it has some, so silence counts where the log did state something else.
	if stated == "" && (s.Cell.Engine.Facts["sampling_defaults"].Log == "" || !s.member.Log.HasFacts()) {
		return ""
	}
	return effectiveSampling(stated, s.Cell.Serving.Body)
}

var (
	samplingField = regexp.MustCompile(`(temperature|top_p|top_k|min_p|repetition_penalty)['"]?\s*[:=]\s*(-?[\d.]+(?:e-?\d+)?)`)
	// neutral are the values with which a field leaves the model's distribution as it is.
	neutral = map[string][]float64{"temperature": {1}, "top_p": {1}, "top_k": {0, -1}, "min_p": {0}, "repetition_penalty": {1}}
)

// effectiveSampling spells equal defaults alike, whichever engine stated them.
func effectiveSampling(stated string, body map[string]any) string {
	var fields []string
	for _, match := range samplingField.FindAllStringSubmatch(stated, -1) {
		name := match[1]
		if value, err := strconv.ParseFloat(match[2], 64); err == nil && body[name] == nil && !slices.Contains(neutral[name], value) {
			fields = append(fields, name+"="+strconv.FormatFloat(value, 'g', -1, 64))
		}
	}
	if fields == nil {
		return "none"
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}
