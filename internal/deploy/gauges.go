package deploy

import (
	"context"
	"slices"
	"time"

	"assay/internal/deploy/telemetry"
	"assay/internal/lib/sleep"
)

func (m *Member) hasLiveGauges(ctx context.Context) bool {
	if m.Metrics == nil || m.Metrics.Live == nil {
		return false
	}
	live := m.Metrics.Live
	page, _ := m.Endpoint.Metrics(ctx, live.Route, "", live.Queue, live.Batch, live.KV)
	return page[live.Queue] != nil && page[live.Batch] != nil && page[live.KV] != nil
}

// metricsPages are what to poll on a member that has metrics. The first page has the gauges.
func (m *Member) metricsPages() []telemetry.ServerMetrics {
	all := m.Metrics
	page := telemetry.ServerMetrics{Route: all.Route, Preemptions: all.Preemptions, Drafted: all.Drafted, Accepted: all.Accepted, ReplicaLabel: all.ReplicaLabel}
	page.Requests, page.InputTokens, page.CachedTokens, page.OutputTokens = all.Requests, all.InputTokens, all.CachedTokens, all.OutputTokens
	if !m.live {
		page.Queue, page.Batch, page.KV = all.Queue, all.Batch, all.KV
		return []telemetry.ServerMetrics{page}
	}
	return []telemetry.ServerMetrics{
		{Route: all.Live.Route, Queue: all.Live.Queue, Batch: all.Live.Batch, KV: all.Live.KV, ReplicaLabel: all.ReplicaLabel},
		page,
	}
}

// GaugesRefreshed says when the member's gauges are brought up to date, or is "" if they do not lag.
func (m *Member) GaugesRefreshed() string {
	if m.Metrics == nil || m.Metrics.Lag == nil || m.live {
		return ""
	}
	return m.Metrics.Lag.Refreshed
}

// DrainWithoutMetrics is how long a server that does not show its queue is left to empty it.
const DrainWithoutMetrics = time.Second

func (m *Member) drain(ctx context.Context, patience time.Duration) (busy bool, err error) {
	if m.Metrics == nil {
		return false, sleep.For(ctx, DrainWithoutMetrics)
	}
	gauges, lagging := m.metricsPages()[0], m.GaugesRefreshed() != ""
	if lagging {
		patience += m.Metrics.Lag.Idle.Duration
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		// A page that cannot be read has no gauges.
		page, _ := m.Endpoint.Metrics(ctx, gauges.Route, "", gauges.Queue, gauges.Batch)
		queue, batch := page[gauges.Queue], page[gauges.Batch]
		if !slices.ContainsFunc(slices.Concat(queue, batch), func(x float64) bool { return x > 0 }) {
			if queue == nil || batch == nil || lagging {
				// Neither one gauge at zero, nor an old zero, shows that the server is idle.
				return false, sleep.For(ctx, DrainWithoutMetrics)
			}
			return false, nil
		}
		if err := sleep.For(ctx, 20*time.Millisecond); err != nil {
			return false, err
		}
	}
	return true, nil
}
