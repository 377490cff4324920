package deploy

import (
	"cmp"
	"context"
	"time"

	"assay/internal/deploy/telemetry"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/charset"
	"assay/internal/spec"
)

// Sources are what a trial samples, given the cards that the deployment was found on. They leave this
// machine out for an attached server, which may be anywhere, even behind a tunnel to localhost.
func (d *Deployment) Sources(cards gpu.Use) []telemetry.Source {
	var sources []telemetry.Source
	for _, m := range d.Members {
		if m.Metrics == nil {
			continue
		}
		for _, page := range m.metricsPages() {
			sources = append(sources, m.naming(telemetry.Server(m.Endpoint, page)))
		}
	}
	if len(d.Launched()) == 0 {
		return sources
	}
	sources = append(sources, telemetry.HostMemory())
	var trees processTrees
	for _, m := range d.Launched() {
		tree := telemetry.NewTree(m.Process.Pid())
		if trees = append(trees, tree); !m.InContainer() {
			sources = append(sources, m.naming(tree.Source()))
		}
	}
	if cards.Cards != nil {
		sources = append(sources, telemetry.Cards(gpu.Open, cards, trees.pids))
	}
	return sources
}

// naming has a source give the member as the device of its readings.
func (m *Member) naming(source telemetry.Source) telemetry.Source {
	read := source.Read
	source.Read = func(ctx context.Context) ([]telemetry.Reading, error) {
		readings, err := read(ctx)
		for i := range readings {
			readings[i].Device = cmp.Or(readings[i].Device, m.Name)
		}
		return readings, err
	}
	return source
}

// PIDs are the launched members' processes, and all that descend from them.
func (d *Deployment) PIDs() []int32 {
	var trees processTrees
	for _, m := range d.Launched() {
		trees = append(trees, telemetry.NewTree(m.Process.Pid()))
	}
	return trees.pids()
}

type processTrees []*telemetry.Tree

func (trees processTrees) pids() (all []int32) {
	for _, tree := range trees {
		all = append(all, tree.PIDs()...)
	}
	return all
}

// Meter reads the cell's wall power. It is nil if the hardware has none.
func (s *Site) Meter(c *spec.Cell) telemetry.Meter {
	switch p := c.Hardware.Power; {
	case p == nil:
		return nil
	case p.Command != nil:
		return telemetry.Command{Args: p.Command, Dir: s.Experiment.Dir, Redact: s.Secrets.Redact}
	default:
		log := telemetry.Log{Path: s.Experiment.Path(p.Log), TimeColumn: p.Columns["time"], PowerColumn: p.Columns["power"],
			TimeUnit: p.TimeUnit, Unit: p.Unit, Encoding: charset.Field(p.Encoding), Lag: 10 * time.Second}
		if p.Lag != nil {
			log.Lag = p.Lag.Duration
		}
		if p.TimeZone != "" {
			log.Zone, _ = time.LoadLocation(p.TimeZone) // checked when the experiment was loaded
		}
		return log
	}
}
