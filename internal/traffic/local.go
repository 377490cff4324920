package traffic

import (
	"cmp"
	"context"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/load"
	"assay/internal/traffic/wire"
)

// Local makes the load in this process.
type Local struct {
	// Delay, if set, says how late this process reads. A plan that may end early needs it.
	Delay load.Delay
}

// Run implements Generator.
func (l Local) Run(ctx context.Context, o Offer, emit func(load.Row)) (load.Window, error) {
	if err := o.Plan.Validate(); err != nil {
		return load.Window{}, err
	}
	client, replicas, err := o.Target.newCarrier()
	if err != nil {
		return load.Window{}, err
	}
	defer client.Close()
	supply := load.Supply{Encode: client.Encode, Replicas: replicas, Delay: l.Delay}
	if o.Plan.Sessions {
		supply.Sessions = o.Workload.Plays(o.Trial)
	} else {
		source := o.source()
		var stop func()
		supply.Requests, stop = load.Prebuild(o.Plan, func(phase load.Phase, k int) load.Request {
			r := source(phase, k)
			r.Request = client.Encode(r.Request)
			return r
		})
		defer stop()
	}
	// With no warm-up to open them, the streams would all dial in one instant, and time each other.
	if streams := int(o.Plan.Load); o.Plan.Warmup == 0 && o.Plan.Scenario != load.Server && streams > 1 {
		client.Connect(ctx, min(streams, cmp.Or(o.Plan.Requests, streams)))
	}
	if o.Plan.Arrivals == "trace" {
		supply.Gaps = o.Workload.Gaps(o.Trial.Seed)
	}
	return load.Run(ctx, o.Plan, supply, client.Send, emit), nil
}

// carrier takes a trial's requests to one address, or to the replicas that they name.
type carrier interface {
	Encode(request.Request) request.Request
	Send(ctx context.Context, req request.Request, deadline time.Time) request.Result
	Connect(ctx context.Context, n int)
	Close()
}

func (t Target) newCarrier() (_ carrier, replicas int, _ error) {
	if !t.Balanced {
		client, err := t.newWireClient()
		return client, 1, err
	}
	cfg, err := t.wireConfig()
	if err != nil {
		return nil, 0, err
	}
	group, err := wire.NewGroup(cfg, t.Replicas)
	return group, len(t.Replicas), err
}

func (o Offer) source() load.Source {
	if o.Prompts == nil {
		return o.Workload.Source(o.Trial)
	}
	return func(_ load.Phase, k int) load.Request { return load.Request{Request: o.Prompts[k]} }
}
