package endpoint

import (
	"bytes"
	"context"
	"fmt"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics reads a Prometheus route. A name has one value for each set of labels.
func (e *Endpoint) Metrics(ctx context.Context, route string) (map[string][]float64, error) {
	page, err := e.Get(ctx, route)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(append(page, '\n')))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route, err)
	}
	values := map[string][]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			// Only the one of these that matches the family's type is set.
			values[name] = append(values[name], m.GetGauge().GetValue()+m.GetCounter().GetValue()+m.GetUntyped().GetValue())
		}
	}
	return values, nil
}
