package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"assay/internal/request"
	"assay/internal/traffic/workload"
)

// calibrate learns how the server counts a generated prompt, template included.
func (b *Bench) calibrate(ctx context.Context, f *facts) error {
	client, err := b.client(false)
	if err != nil {
		return err
	}
	f.note("proxy", client.Proxy())
	client.Close()

	if b.Workload.UnitAssumed {
		f.note("caveat_time_unit", "the trace's times are numbers of no stated unit, and were read as seconds; set timeUnit")
	}
	if b.Workload.Scripts != nil {
		// Real prompts have no length to hit, but a server that cannot answer should still show now.
		_, err := b.probe(ctx, workload.Text(rand.Uint64(), 0, 8))
		return err
	}

	var failure error
	draw, inputs := b.Workload.Draws(0), make([]int, 40)
	for k := range inputs {
		inputs[k] = b.Workload.System + int(draw(k).Input)
	}
	slices.Sort(inputs)
	b.Calibration, err = workload.Calibrate(func(prompt string) (int, error) {
		var result request.Result
		if result, failure = b.probe(ctx, prompt); failure != nil || result.InputTokens.Known {
			return result.InputTokens.N, failure
		}
		return b.tokenize(ctx, prompt)
	}, rand.Uint64(), inputs[len(inputs)/2])
	if failure == nil && err != nil {
		b.Calibration = workload.Calibration{}
		f.note("uncalibrated", err.Error())
	}
	return failure
}

func (b *Bench) checkContext(length string) error {
	limit, err := strconv.Atoi(length)
	if err != nil || limit <= 0 {
		return nil //nolint:nilerr // a context that cannot be read is no reason to refuse the cell
	}
	longest, over := 0, 0
	for _, r := range b.Workload.Rows {
		if need := b.Workload.Needs(r); need > limit {
			longest, over = max(longest, need), over+1
		}
	}
	if over == 0 {
		return nil
	}
	return fmt.Errorf("workload %q cannot fit the server's context of %d tokens: %d of its %d rows need more, up to %d; set maxInput and maxOutput, or give the server more context",
		b.Cell.Workload.Name, limit, over, len(b.Workload.Rows), longest)
}
