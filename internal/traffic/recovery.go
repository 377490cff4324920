package traffic

import (
	"context"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/request"
	"assay/internal/traffic/load"
)

// After a trial's failures, requests are sent one at a time: an overloaded server answers them sooner or later, and a broken one never does.
// They belong to no trial. Each call returns the last failure, or nil as soon as the server has shown that it works.

// AwaitProbe sends the smallest request until one is answered, or patience has run out.
func (c Client) AwaitProbe(ctx context.Context, patience time.Duration) (*request.Failure, error) {
	probe := request.Request{Prompt: "hello", MaxTokens: probeCaps[c.Probed.capsRefused]}
	return await(ctx, c.target(false), patience, func(attempt int, send sender) (request.Result, bool) {
		// The first waits are short, since a server that is still shedding load may swallow a request for good.
		result := send(probe, patience>>max(1, 5-attempt))
		return result, answered(result)
	})
}

// AwaitRequest is AwaitProbe with the offer's own requests, which a server may fail though it answers probes.
// Each is given half the patience.
func (o Offer) AwaitRequest(ctx context.Context, patience time.Duration) (*request.Failure, error) {
	source := o.source()
	return await(ctx, o.Target, patience, func(attempt int, send sender) (request.Result, bool) {
		if o.Prompts != nil {
			attempt %= len(o.Prompts)
		}
		asked := source(load.Measured, attempt).Request
		result := send(asked, patience/2)
		return result, !faulty(result) || merelySlow(result, asked.MaxTokens)
	})
}

type sender func(r request.Request, timeout time.Duration) request.Result

func await(ctx context.Context, target Target, patience time.Duration, try func(attempt int, send sender) (_ request.Result, works bool)) (*request.Failure, error) {
	client, err := target.newWireClient()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	send := func(r request.Request, timeout time.Duration) request.Result {
		r.Fresh = true
		return client.Send(ctx, r, time.Now().Add(timeout))
	}
	for attempt, began := 0, time.Now(); ; attempt++ {
		result, works := try(attempt, send)
		// A fault of ours is no evidence against the server.
		if works || result.Outcome == request.ClientFault || ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if attempt > 0 && time.Since(began) >= patience {
			return request.Fail(result.Outcome, result.Error), nil
		}
		if err := sleep.For(ctx, patience>>max(4, 8-attempt)); err != nil {
			return nil, err
		}
	}
}

// faulty reports whether a request ended in a way that only overload or a fault of the server explains.
// A refusal of what was asked, a filter and an early stop are a working server's answers.
func faulty(r request.Result) bool {
	switch r.Outcome {
	case request.Timeout, request.Rejected, request.ServerError, request.Malformed, request.Connection:
		return true
	default:
		return r.Outcome == request.Truncated && r.FinishReason == ""
	}
}

// merelySlow means that the time ran out on a reply that was still coming, and had not overrun its cap.
func merelySlow(r request.Result, limit int) bool {
	return r.Outcome == request.Timeout && r.Chunks > 0 && !r.Overran(limit) && r.End.Sub(r.LastToken) < r.LastToken.Sub(r.Sent)
}
