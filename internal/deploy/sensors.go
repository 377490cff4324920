package deploy

import (
	"context"
	"slices"
	"strings"
	"time"

	"assay/internal/deploy/node"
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
	var trees processTrees
	for _, m := range d.local() {
		tree := telemetry.NewTree(m.Process.Pid())
		if trees = append(trees, tree); !m.InContainer() {
			sources = append(sources, m.naming(tree.Source()))
		}
	}
	switch {
	case d.Spans():
		return append(sources, d.sourcesOnNodes()...)
	case len(trees) == 0:
		return sources
	case cards.Cards != nil:
		sources = append(sources, telemetry.Cards(gpu.Open, cards, trees.pids))
	}
	return append(sources, telemetry.HostMemory())
}

// Spans reports whether the servers are on several nodes.
func (d *Deployment) Spans() bool { return d.Servers()[0].agent != nil }

// local are the launched members that are processes of this machine's.
func (d *Deployment) local() []*Member {
	return slices.DeleteFunc(d.Launched(), func(m *Member) bool { return m.agent != nil })
}

func (d *Deployment) sourcesOnNodes() (sources []telemetry.Source) {
	cards, nodes := map[*Member]telemetry.Source{}, map[string]bool{}
	for _, m := range d.Servers() {
		if !m.InContainer() {
			sources = append(sources, m.naming(m.agent.Source(node.Sensor{Name: node.Processes})))
		}
		if !nodes[m.Node()] {
			sources, nodes[m.Node()] = append(sources, onDevice(m.Node(), m.agent.Source(node.Sensor{Name: node.Memory}))), true
		}
		if m.Cards.Use.Cards != nil {
			cards[m] = onDevice(m.Node(), m.agent.Source(node.Sensor{Name: node.Cards, Use: m.Cards.Use}))
		}
	}
	if len(cards) < len(d.Servers()) {
		return sources
	}
	return append(sources, allOrNothing(d.Servers(), cards))
}

// allOrNothing reads the servers' cards as one source, since the energy of some of them would pass for that of all.
func allOrNothing(servers []*Member, cards map[*Member]telemetry.Source) telemetry.Source {
	type answer struct {
		readings []telemetry.Reading
		err      error
	}
	read := func(ctx context.Context) (all []telemetry.Reading, _ error) {
		seen := map[[2]string]bool{}
		for _, a := range Gather(servers, func(m *Member) answer { readings, err := cards[m].Read(ctx); return answer{readings, err} }) {
			if a.err != nil {
				return nil, a.err
			}
			for _, r := range a.readings {
				// Servers may have a card in common.
				if key := [2]string{r.Metric, r.Device}; !seen[key] {
					all, seen[key] = append(all, r), true
				}
			}
		}
		return all, nil
	}
	return telemetry.Source{Name: node.Cards, Read: read, Close: func() { together(servers, func(m *Member) { cards[m].Close() }) }}
}

// naming has a source give the member as the device of its readings.
func (m *Member) naming(source telemetry.Source) telemetry.Source {
	if m.Name == "" {
		return source
	}
	return onDevice(m.Name, source)
}

// onDevice puts a name before a source's own, and before those of its devices.
func onDevice(name string, source telemetry.Source) telemetry.Source {
	read := source.Read
	source.Name = name + ": " + source.Name
	source.Read = func(ctx context.Context) ([]telemetry.Reading, error) {
		readings, err := read(ctx)
		for i := range readings {
			readings[i].Device = strings.TrimSuffix(name+":"+readings[i].Device, ":")
		}
		return readings, err
	}
	return source
}

// PIDs are the processes of the members on this machine, and all that descend from them.
func (d *Deployment) PIDs() []int32 {
	var trees processTrees
	for _, m := range d.local() {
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
