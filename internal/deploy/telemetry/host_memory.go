package telemetry

import (
	"context"

	"assay/internal/lib/host"
)

// HostMemory polls this machine's memory.
func HostMemory() Source {
	return Source{Name: "the machine's memory", Read: func(context.Context) ([]Reading, error) {
		available, total, err := host.Memory()
		if err != nil {
			return nil, err
		}
		return []Reading{{Metric: "host_memory_available_bytes", Value: float64(available)}, {Metric: "host_memory_total_bytes", Value: float64(total)}}, nil
	}}
}
