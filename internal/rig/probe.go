package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/wire"
)

// client makes the client of one trial. Verbatim requests are those whose text is scored or compared.
func (b *Bench) client(verbatim bool) (*wire.Client, error) {
	c, body := b.Cell, map[string]any{}
	forced := b.forcesLength() && !verbatim
	if forced {
		maps.Copy(body, c.Engine.ForceLength.Body)
	}
	if field := c.Engine.Cache.SaltField; field != "" {
		body[field] = fmt.Sprintf("%016x", rand.Uint64())
	}
	if verbatim || !b.sharesPrefixes() {
		maps.Copy(body, c.Engine.Cache.Off)
	}
	maps.Copy(body, c.Serving.Body)
	api, err := protocol.Lookup(c.Serving.API)
	if err != nil {
		return nil, err
	}
	p, err := api.New(protocol.Options{
		Model: b.servedAs, CapField: cmp.Or(c.Serving.CapField, c.Engine.CapField), SaltField: c.Engine.Cache.SaltField, Greedy: verbatim, Body: body,
	})
	if err != nil {
		return nil, err
	}
	return wire.NewClient(wire.Config{
		URL: b.server.URL(c.Engine.Routes[c.Serving.API]), Header: b.server.Header, TLS: b.server.TLS, Protocol: p, Forced: forced, KeepText: verbatim || b.needsText(),
	})
}

// probe asks for one token, outside any trial.
func (b *Bench) probe(ctx context.Context, prompt string) (request.Result, error) {
	client, err := b.client(false)
	if err != nil {
		return request.Result{}, err
	}
	defer client.Close()
	// A first request may load the model, which trial.timeout is not meant to cover.
	patience := max(b.Experiment.Trial.Timeout.Duration, 30*time.Second)
	if b.Cell.Engine.Lazy {
		patience = max(patience, b.Cell.Serving.StartTimeout.Duration)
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
		if err := Sleep(ctx, time.Duration(attempt)*500*time.Millisecond); err != nil {
			return result, err
		}
	}
}

var errNoCount = errors.New("the server reports no token counts and has no tokenize route")

func (b *Bench) tokenize(ctx context.Context, text string) (int, error) {
	t := b.Cell.Engine.Tokenize
	if t == nil {
		return 0, errNoCount
	}
	body := map[string]any{"model": b.servedAs, t.Field: text}
	maps.Copy(body, t.Body)
	reply, err := b.server.Post(ctx, t.Route, body)
	if count := gjson.GetBytes(reply, t.Path); err == nil && count.Int() > 0 {
		return int(count.Int()), nil
	}
	return 0, errNoCount
}
