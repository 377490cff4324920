package deploy

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/node"
	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// GPUSnapshot is a machine's cards at one moment.
type GPUSnapshot = node.GPUs

// SnapshotGPUs reads this machine's. It finds none for servers that are attached, simulated or
// on other nodes, since ours are not their hardware.
func SnapshotGPUs(c *spec.Cell) GPUSnapshot {
	return node.Here(!c.Attached() && !c.Engine.Simulated && c.Hardware.Nodes() == 1).GPUs
}

// Share is one member's cards, which stay its own through all the launches of a cell.
type Share struct {
	gpu.Grant
	// Before is its machine's cards as they were when the share was picked.
	Before GPUSnapshot
	// Use is what provision found it on, for a member on a node of its own.
	Use gpu.Use
}

// shareCards picks once for a cell, so that every launch has the same cards, and no later launch finds them woken by a reading.
func (s *Site) shareCards(ctx context.Context, c *spec.Cell, servers []*Member) error {
	if s.shares == nil {
		shares := map[string]*Share{}
		for n := range c.Hardware.Nodes() {
			neighbours := slices.DeleteFunc(slices.Clone(servers), func(m *Member) bool { return m.plan.Node != n })
			grants, before, err := s.grant(ctx, c, neighbours)
			if err != nil {
				return err
			}
			for i, m := range neighbours {
				shares[m.Name] = &Share{Grant: grants[i], Before: before}
			}
		}
		s.shares = shares
	}
	for _, m := range servers {
		m.Cards = s.shares[m.Name]
	}
	return nil
}

// grant picks the cards of one machine, and deals them out to the servers there.
func (s *Site) grant(ctx context.Context, c *spec.Cell, servers []*Member) (_ []gpu.Grant, before GPUSnapshot, err error) {
	first := servers[0]
	wrap, command, env := s.commandLine(first)
	_, picksItsOwn := gpu.Named(slices.Concat(wrap.Args, command))
	here, err := first.Look(ctx, !c.Engine.Simulated)
	// A container that is started by the command, not by the wrap, gets none of our variables.
	if err != nil || c.Engine.Simulated || picksItsOwn || (process.Wrap{Args: c.Serving.Command}).Detached() {
		return make([]gpu.Grant, len(servers)), here.GPUs, err
	}
	need, cards := needOn(here, c, env), here.GPUs.Cards
	if len(cards) > need.Count {
		if need.Earlier, err = s.EarlierCards(ctx); err != nil {
			return nil, here.GPUs, err
		}
	}
	where := ""
	if first.agent != nil {
		where = "on node " + first.Node() + ": "
	}
	given, err := gpu.Machine{Cards: cards, Driver: here.GPUs.Whole, Incomplete: !here.GPUs.Whole}.Give(need)
	if err != nil {
		return nil, here.GPUs, fmt.Errorf("%s%w", where, err)
	}
	if given.Cards != nil && len(given.Cards) < len(cards) {
		s.Say(fmt.Sprintf("%s%s of %d: number %s", where, words.Plural(len(given.Cards), "card"), len(cards), CardIndexes(given.Cards)))
	}
	if len(servers) == 1 || first.plan.Cards == 0 {
		return slices.Repeat([]gpu.Grant{given}, len(servers)), here.GPUs, nil
	}
	var sizes []int
	for _, m := range servers {
		sizes = append(sizes, m.plan.Cards)
	}
	grants, err := given.Split(need, sizes)
	return grants, here.GPUs, err
}

// needOn is one machine's part of the hardware, with what its variables and the server's say about which cards, and how they are numbered.
func needOn(here node.View, c *spec.Cell, env []string) gpu.Need {
	need := gpu.Need{Accelerator: c.Hardware.Accelerator, Count: max(1, int(c.Hardware.Count)/c.Hardware.Nodes())}
	need.Pool, need.Pinned, need.Order = here.Pool, variable(env, gpu.VisibleVariable), here.Order
	if order := variable(env, gpu.OrderVariable); order != nil {
		need.Order, need.ByUUID = *order, *order != gpu.BusOrder
	} else if here.UnderSlurm && need.Pinned == nil {
		// Slurm hands out NVML's numbers.
		need.Order = gpu.BusOrder
	}
	// A daemon's containers see all of the machine's cards, where a job or a container of ours may see only some.
	if (process.Wrap{Args: c.Serving.Wrap}).Detached() && (here.UnderSlurm || !here.SeesAllProcesses) {
		need.ByUUID = true
	}
	return need
}

// variable finds a value among NAME=value entries, and is nil if there is none.
func variable(env []string, name string) *string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return &value
		}
	}
	return nil
}

// CardIndexes lists the cards' numbers.
func CardIndexes(cards []gpu.Card) string {
	indexes := make([]string, len(cards))
	for i, card := range cards {
		indexes[i] = strconv.Itoa(card.Index)
	}
	return strings.Join(indexes, ", ")
}

// Cards joins what the members were given. It is nil if we launched none.
func (d *Deployment) Cards() *gpu.Grant {
	if len(d.Launched()) == 0 {
		return nil
	}
	all := &gpu.Grant{}
	for _, m := range d.Launched() {
		for _, card := range m.Cards.Cards {
			if !slices.ContainsFunc(all.Cards, func(other gpu.Card) bool { return other.UUID == card.UUID && other.Index == card.Index }) {
				all.Cards = append(all.Cards, card)
			}
		}
		for _, entry := range m.Cards.Env {
			if !slices.Contains(all.Env, entry) {
				all.Env = append(all.Env, entry)
			}
		}
	}
	return all
}
