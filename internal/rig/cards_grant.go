package rig

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/host"
	"assay/internal/lib/words"
	"assay/internal/row"
)

func (b *Bench) need() gpu.Need {
	return gpu.Need{Accelerator: b.Cell.Hardware.Accelerator, Count: int(b.Cell.Hardware.Count)}
}

// grant picks the cards for the server with this command line and these variables. It picks once for a cell,
// so that every launch has the same ones, and no later launch finds them woken by a reading.
func (b *Bench) grant(ctx context.Context, args, env []string) (*gpu.Grant, error) {
	if b.cards.Given != nil {
		return b.cards.Given, nil
	}
	_, picksItsOwn := gpu.Named(args)
	// A container that is started by the command, not by the wrap, gets none of our variables.
	if b.Cell.Engine.Simulated || picksItsOwn || (process.Wrap{Args: b.Cell.Serving.Command}).Detached() {
		return &gpu.Grant{}, nil
	}
	need, underSlurm := b.need(), os.Getenv("SLURM_JOB_ID") != ""
	need.Pool, need.Pinned = variable(os.Environ(), gpu.VisibleVariable), variable(env, gpu.VisibleVariable)
	need.Order = os.Getenv(gpu.OrderVariable)
	if order := variable(env, gpu.OrderVariable); order != nil {
		need.Order, need.ByUUID = *order, *order != gpu.BusOrder
	} else if underSlurm && need.Pinned == nil {
		// Slurm hands out NVML's numbers.
		need.Order = gpu.BusOrder
	}
	// A daemon's containers see all of the machine's cards, where a job or a container of ours may see only some.
	if (process.Wrap{Args: b.Cell.Serving.Wrap}).Detached() && (underSlurm || !host.SeesAllProcesses()) {
		need.ByUUID = true
	}
	here := b.takeStock()
	if len(here.cards) > need.Count && len(b.Record.Trials()) > 0 {
		earlier, err := b.Record.Only(func(row.Trial) bool { return false })(ctx, "select coalesce(arg_max(observed, event), '') from facts where fact = 'card_uuids'")
		if err != nil {
			return nil, err
		}
		need.Earlier = strings.Split(fmt.Sprint(earlier.Rows[0][0]), ", ")
	}
	given, err := gpu.Machine{Cards: here.cards, Driver: here.err == nil, Incomplete: here.err != nil}.Give(need)
	if err != nil {
		return nil, err
	}
	if given.Cards != nil && len(given.Cards) < len(here.cards) {
		b.Say("provision", "%s of %d: number %s", words.Plural(len(given.Cards), "card"), len(here.cards), distinct(given.Cards, cardIndex))
	}
	b.cards.Given = &given
	return &given, nil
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
