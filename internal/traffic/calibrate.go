package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/workload"
)

// UncalibratedError says why a server's counts are of no use. It answers all the same, and can be measured at a token a word.
type UncalibratedError struct{ error }

// calibratingShare is one part in so many of a timed search's time.
const calibratingShare = 10

// Calibrate learns how the server counts a generated prompt, template included.
// It asks tokenize about a prompt whose reply had no count.
func (c Client) Calibrate(ctx context.Context, tokenize func(ctx context.Context, text string) (int, error)) (workload.Calibration, error) {
	if c.Workload.Scripts != nil {
		// Real prompts have no length to hit, but a server that cannot answer should still show now.
		_, err := c.Probe(ctx, workload.Text(rand.Uint64(), 0, 8))
		return workload.Calibration{}, err
	}
	var failure error
	began, asked := time.Now(), false
	calibration, err := c.Workload.Calibrate(func(prompt string) (int, error) {
		if within := c.Experiment.Stages.Sweep.Within; within != nil && asked && time.Since(began) > within.Duration/calibratingShare {
			return 0, workload.ErrNoTime
		}
		asked = true
		var result request.Result
		if result, failure = c.Probe(ctx, prompt); failure != nil || result.InputTokens.Known {
			return result.InputTokens.N, failure
		}
		return tokenize(ctx, prompt)
	}, rand.Uint64(), c.typicalInput())
	if failure == nil && err != nil {
		return workload.Calibration{}, UncalibratedError{err}
	}
	return calibration, failure
}

// IgnoresImages reports whether the server counts no tokens for the workload's generated images. It fails if the server refuses them.
func (c Client) IgnoresImages(ctx context.Context) (bool, error) {
	if !c.Workload.HasImages() {
		return false, nil
	}
	const text = "hello"
	plain, err := c.Probe(ctx, text)
	if err != nil {
		return false, err
	}
	client, err := c.target(false).newWireClient()
	if err != nil {
		return false, err
	}
	defer client.Close()
	probe := request.Request{Messages: c.Workload.Illustrated(text, rand.Uint64(), 0, 0), MaxTokens: probeCaps[c.Probed.capsRefused]}
	var result request.Result
	for range 3 {
		if result = client.Send(ctx, probe, time.Now().Add(max(c.Experiment.Trial.Timeout.Duration, 30*time.Second))); answered(result) {
			return result.InputTokens.Known && result.InputTokens.N <= plain.InputTokens.N, nil
		}
		if result.Outcome == request.Timeout || refused(result) {
			break
		}
	}
	return false, fmt.Errorf("a probe with the workload's images ended as %s: %s; serve a model that takes them, or change synthetic.images", result.Outcome, result.Error)
}

// typicalInput is the median of one block of draws.
func (c Client) typicalInput() int {
	draw, inputs := c.Workload.Draws(0), make([]int, 40)
	for k := range inputs {
		inputs[k] = c.Workload.System + int(draw(k).Input)
	}
	slices.Sort(inputs)
	return inputs[len(inputs)/2]
}
