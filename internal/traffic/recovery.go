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
// Replicas with no router must each show it.

// AwaitProbe sends the smallest request until one is answered, or patience has run out.
func (c Client) AwaitProbe(ctx context.Context, patience time.Duration) (*request.Failure, error) {
	probe := c.probeRequest("hello")
	return await(ctx, c.target(false), patience, func(attempt int, send sender) (request.Result, bool) {
		// The first waits are short, since a server that is still shedding load may swallow a request for good.
		result := send(probe, patience>>max(1, 5-attempt))
		return result, answered(result)
	})
}

// AwaitRequest is AwaitProbe with the offer's own requests, which a server may fail though it answers probes.
// The first is given half the patience, and the next all of it.
func (o Offer) AwaitRequest(ctx context.Context, patience time.Duration) (*request.Failure, error) {
	ask := o.asker()
	return await(ctx, o.Target, patience, func(attempt int, send sender) (request.Result, bool) {
		result, fault := ask(attempt, send, patience>>max(0, 1-attempt))
		return result, !fault && result.Outcome != request.Rejected
	})
}

// majority is how many of the offer's requests must agree on whether a server works.
const majority = 4

// UsualFailure sends the offer's requests to a server that has no backlog, and returns a fault if most end in one.
func (o Offer) UsualFailure(ctx context.Context, timeout time.Duration) (*request.Failure, error) {
	return atEachEntrance(o.Target, func(target Target) (*request.Failure, error) { return o.usualFailure(ctx, target, timeout) })
}

func (o Offer) usualFailure(ctx context.Context, target Target, timeout time.Duration) (*request.Failure, error) {
	send, done, err := senderTo(ctx, target)
	if err != nil {
		return nil, err
	}
	defer done()
	ask := o.asker()
	for n, faults := 0, 0; n-faults < majority && ctx.Err() == nil; n++ {
		if result, fault := ask(n, send, timeout); fault && ctx.Err() == nil {
			if faults++; faults == majority {
				return request.Fail(result.Outcome, result.Error), nil
			}
		}
	}
	return nil, context.Cause(ctx)
}

// asker sends the offer's nth request, and reports whether it ended in a fault.
func (o Offer) asker() func(n int, send sender, timeout time.Duration) (request.Result, bool) {
	source := o.source()
	return func(n int, send sender, timeout time.Duration) (request.Result, bool) {
		if o.Prompts != nil {
			n %= len(o.Prompts)
		}
		asked := source(load.Measured, n).Request
		result := send(asked, timeout)
		return result, IsFault(result) && !merelySlow(result, asked.MaxTokens)
	}
}

type sender func(r request.Request, timeout time.Duration) request.Result

// senderTo sends each request on a new connection.
func senderTo(ctx context.Context, target Target) (_ sender, done func(), _ error) {
	client, err := target.newWireClient()
	if err != nil {
		return nil, nil, err
	}
	return func(r request.Request, timeout time.Duration) request.Result {
		r.Fresh = true
		return client.Send(ctx, r, time.Now().Add(timeout))
	}, client.Close, nil
}

// atEachEntrance stops at the first failure, and names its replica.
func atEachEntrance(target Target, check func(Target) (*request.Failure, error)) (*request.Failure, error) {
	for name, entrance := range target.entrances {
		failure, err := check(entrance)
		if failure != nil && name != "" {
			failure.Reason = name + ": " + failure.Reason
		}
		if failure != nil || err != nil {
			return failure, err
		}
	}
	return nil, nil
}

// attempter makes one attempt of several, and reports whether it shows that the server works.
type attempter func(attempt int, send sender) (_ request.Result, works bool)

func await(ctx context.Context, target Target, patience time.Duration, try attempter) (*request.Failure, error) {
	return atEachEntrance(target, func(one Target) (*request.Failure, error) { return awaitOne(ctx, one, patience, try) })
}

func awaitOne(ctx context.Context, target Target, patience time.Duration, try attempter) (*request.Failure, error) {
	send, done, err := senderTo(ctx, target)
	if err != nil {
		return nil, err
	}
	defer done()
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

// IsFault reports whether a request ended in a way that only overload or a fault of the server explains.
// A refusal, a filter and an early stop are a working server's answers.
func IsFault(r request.Result) bool {
	switch r.Outcome {
	case request.Timeout, request.ServerError, request.Malformed, request.Connection:
		return true
	default:
		return r.Outcome == request.Truncated && r.FinishReason == ""
	}
}

// merelySlow means that the time ran out on a reply that was still coming, and had not overrun its cap.
func merelySlow(r request.Result, limit int) bool {
	return r.Outcome == request.Timeout && r.Chunks > 0 && !r.Overran(limit) && r.End.Sub(r.LastToken) < r.LastToken.Sub(r.Sent)
}
