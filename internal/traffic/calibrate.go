package traffic

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/request"
	"assay/internal/traffic/workload"
)

// Probe asks for one token, outside any trial.
func (c Client) Probe(ctx context.Context, prompt string) (request.Result, error) {
	client, err := c.target(false).newWireClient()
	if err != nil {
		return request.Result{}, err
	}
	defer client.Close()
	// A first request may load the model, which trial.timeout is not meant to cover.
	patience := max(c.Experiment.Trial.Timeout.Duration, 30*time.Second)
	if c.Cell.Engine.Lazy {
		patience = max(patience, c.Cell.Serving.StartTimeout.Duration)
	}
	for attempt := 1; ; attempt++ {
		result := client.Send(ctx, request.Request{Prompt: prompt, MaxTokens: 1}, time.Now().Add(patience))
		switch {
		case ctx.Err() != nil:
			return result, context.Cause(ctx)
		// One token may well be an end mark, or hidden reasoning, with no text.
		case result.Outcome == request.OK || result.Outcome == request.Malformed && result.FinishReason != "":
			return result, nil
		case attempt == 3 || !slices.Contains([]request.Outcome{request.Rejected, request.ServerError, request.Truncated, request.Connection}, result.Outcome):
			return result, fmt.Errorf("a one-token probe ended as %s: %s", result.Outcome, result.Error)
		}
		if err := sleep.For(ctx, time.Duration(attempt)*500*time.Millisecond); err != nil {
			return result, err
		}
	}
}

// UncalibratedError says why a server's counts are of no use. It answers all the same, and can be measured at a token a word.
type UncalibratedError struct{ error }

// Calibrate learns how the server counts a generated prompt, template included.
// It asks tokenize about a prompt whose reply had no count.
func (c Client) Calibrate(ctx context.Context, tokenize func(ctx context.Context, text string) (int, error)) (workload.Calibration, error) {
	if c.Workload.Scripts != nil {
		// Real prompts have no length to hit, but a server that cannot answer should still show now.
		_, err := c.Probe(ctx, workload.Text(rand.Uint64(), 0, 8))
		return workload.Calibration{}, err
	}
	var failure error
	calibration, err := workload.Calibrate(func(prompt string) (int, error) {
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

// typicalInput is the median of one block of draws.
func (c Client) typicalInput() int {
	draw, inputs := c.Workload.Draws(0), make([]int, 40)
	for k := range inputs {
		inputs[k] = c.Workload.System + int(draw(k).Input)
	}
	slices.Sort(inputs)
	return inputs[len(inputs)/2]
}
