package deploy

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/host"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// GPUSnapshot is this machine's cards at one moment.
type GPUSnapshot struct {
	Driver string
	Cards  []gpu.Card
	Err    error
}

// SnapshotGPUs finds no cards for a server that is attached or simulated, since ours are not its hardware.
func SnapshotGPUs(c *spec.Cell) GPUSnapshot {
	if c.Attached() || c.Engine.Simulated {
		return GPUSnapshot{Err: gpu.ErrNoDriver}
	}
	driver, err := gpu.Open()
	if err != nil {
		return GPUSnapshot{Err: err}
	}
	defer driver.Close()
	cards, err := driver.Cards()
	return GPUSnapshot{driver.Version(), cards, err}
}

// CardsNeeded is what the cell's hardware declares.
func CardsNeeded(c *spec.Cell) gpu.Need {
	return gpu.Need{Accelerator: c.Hardware.Accelerator, Count: int(c.Hardware.Count)}
}

// grant picks the cards for the member with this command line and these variables. It picks once for a cell,
// so that every launch has the same ones, and no later launch finds them woken by a reading.
func (s *Site) grant(ctx context.Context, c *spec.Cell, member string, args, env []string) (*gpu.Grant, error) {
	if given, picked := s.grants.Load(member); picked {
		return given.(*gpu.Grant), nil
	}
	_, picksItsOwn := gpu.Named(args)
	// A container that is started by the command, not by the wrap, gets none of our variables.
	if c.Engine.Simulated || picksItsOwn || (process.Wrap{Args: c.Serving.Command}).Detached() {
		return &gpu.Grant{}, nil
	}
	need, here := pinnedNeed(c, env), SnapshotGPUs(c)
	if len(here.Cards) > need.Count {
		var err error
		if need.Earlier, err = s.EarlierCards(ctx); err != nil {
			return nil, err
		}
	}
	given, err := gpu.Machine{Cards: here.Cards, Driver: here.Err == nil, Incomplete: here.Err != nil}.Give(need)
	if err != nil {
		return nil, err
	}
	if given.Cards != nil && len(given.Cards) < len(here.Cards) {
		s.Say(fmt.Sprintf("%s of %d: number %s", words.Plural(len(given.Cards), "card"), len(here.Cards), CardIndexes(given.Cards)))
	}
	s.grants.Store(member, &given)
	return &given, nil
}

// pinnedNeed adds to CardsNeeded what our variables and the server's say about which cards, and how they are numbered.
func pinnedNeed(c *spec.Cell, env []string) gpu.Need {
	need, underSlurm := CardsNeeded(c), os.Getenv("SLURM_JOB_ID") != ""
	need.Pool, need.Pinned = variable(os.Environ(), gpu.VisibleVariable), variable(env, gpu.VisibleVariable)
	need.Order = os.Getenv(gpu.OrderVariable)
	if order := variable(env, gpu.OrderVariable); order != nil {
		need.Order, need.ByUUID = *order, *order != gpu.BusOrder
	} else if underSlurm && need.Pinned == nil {
		// Slurm hands out NVML's numbers.
		need.Order = gpu.BusOrder
	}
	// A daemon's containers see all of the machine's cards, where a job or a container of ours may see only some.
	if (process.Wrap{Args: c.Serving.Wrap}).Detached() && (underSlurm || !host.SeesAllProcesses()) {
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
		all.Cards, all.Env = append(all.Cards, m.Cards.Cards...), append(all.Env, m.Cards.Env...)
	}
	return all
}
