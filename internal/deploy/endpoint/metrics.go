package endpoint

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics reads the named gauges and counters from a Prometheus route. A name has one value for each replica, which
// is the greatest of the series that agree in replicaLabel. Without that label, each series is a replica.
func (e *Endpoint) Metrics(ctx context.Context, route, replicaLabel string, names ...string) (map[string][]float64, error) {
	page, err := e.Get(ctx, route)
	if err != nil {
		return nil, err
	}
	values, err := ParseMetrics(page, replicaLabel, names...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route, err)
	}
	return values, nil
}

// ParseMetrics is Metrics for a page that has been read.
func ParseMetrics(page []byte, replicaLabel string, names ...string) (map[string][]float64, error) {
	// A page is mostly histograms, and parsing them during a trial would cost the client its CPU.
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		line = bytes.TrimSpace(line)
		if end := bytes.IndexAny(line, "{ \t"); end > 0 && slices.Contains(names, string(line[:end])) {
			wanted.Write(line)
			wanted.WriteByte('\n')
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	values := map[string][]float64{}
	for name, family := range families {
		replicas := map[string]float64{}
		for i, series := range family.GetMetric() {
			replica, value := strconv.Itoa(i), series.GetUntyped().GetValue()
			if replicaLabel != "" {
				replica = ""
			}
			for _, label := range series.GetLabel() {
				if label.GetName() == replicaLabel {
					replica = label.GetValue()
				}
			}
			if greatest, seen := replicas[replica]; !seen || value > greatest {
				replicas[replica] = value
			}
		}
		values[name] = slices.Sorted(maps.Values(replicas))
	}
	return values, nil
}
