package traffic

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/workload"
)

// Client is the sending side of one cell.
type Client struct {
	Experiment *spec.Experiment
	Cell       *spec.Cell
	Workload   *workload.Workload
	Server     Server
	// Model is the name that requests carry.
	Model       string
	Calibration workload.Calibration
	// Probed is what probes have found out. Probing needs one, and adds to it.
	Probed *Probed
}

// Offer is one trial of the workload, or of the prompts if there are any. Those are sent verbatim, and their text is kept.
func (c Client) Offer(plan load.Plan, seed workload.Seed, prompts []request.Request) Offer {
	saltField, cacheOff := c.Cell.CacheFields()
	if c.Cell.Workload.Arrivals == "trace" {
		seed.Live = plan.Live
	}
	leastCap := probeCaps[0]
	if c.Probed != nil {
		leastCap = probeCaps[c.Probed.capsRefused]
	}
	return Offer{
		Plan: plan, Workload: c.Workload, Prompts: prompts, Target: c.target(prompts != nil),
		Trial: workload.Trial{
			Seed: seed,
			// The salt is the one thing not seeded: no prompt may open like one of another trial or run.
			Salt:        rand.Uint64(),
			Calibration: c.Calibration,
			Keep:        c.sharesPrefixes(),
			InOrder:     c.Cell.Workload.Arrivals == "trace",
			Unpaused:    plan.Unpaused,
			LeastCap:    leastCap,
			TakesSalt:   saltField != "",
			CacheOff:    len(cacheOff) > 0 && !c.sharesPrefixes(),
		},
	}
}

// target has a salt of its own each time. Verbatim requests are those whose text is scored or compared.
func (c Client) target(verbatim bool) Target {
	engine, serving, body := c.Cell.Engine, c.Cell.Serving, map[string]any{}
	forced := c.forcesLength() && !verbatim
	if forced {
		maps.Copy(body, engine.ForceLength.Body)
	}
	saltField, cacheOff := c.Cell.CacheFields()
	if saltField != "" {
		body[saltField] = fmt.Sprintf("%016x", rand.Uint64())
	}
	if verbatim || !c.sharesPrefixes() {
		maps.Copy(body, cacheOff)
	}
	maps.Copy(body, serving.Body)
	server := c.Server
	server.Header = serving.WithAPIHeaders(server.Header)
	t := Target{
		Server: server, API: serving.API, Forced: forced, SessionHeader: serving.SessionHeader,
		// A conversation's later turns are built from the server's replies.
		KeepText: verbatim || c.Workload.UsesReplies(),
		Options: protocol.Options{
			Model: c.Model, CapField: c.Cell.CapField(), SaltField: saltField, Greedy: verbatim, Body: body,
			NormalFinish: serving.NormalFinish, Adapters: slices.Sorted(maps.Keys(c.Cell.Workload.Adapters)),
		},
	}
	if c.Probed != nil {
		c.Probed.apply(&t.Options)
	}
	return t
}

// sharesPrefixes reports whether the workload has sharing of its own that a trial must keep.
func (c Client) sharesPrefixes() bool { return c.Cell.Workload.Prefix == "keep" && c.Workload.Shares() }

// forcesLength reports whether the workload's requests are told to run up to their cap.
// Real prompts have a natural length, so for them the engine's default does not decide.
func (c Client) forcesLength() bool {
	return c.Cell.Forced() && (c.Cell.Workload.Prompts == "" || c.Cell.Serving.ForceLength != nil)
}

// Proxy is the address of the proxy that requests go through, or "". It fails if no request could be sent at all.
func (c Client) Proxy() (string, error) {
	client, err := c.target(false).newWireClient()
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Proxy(), nil
}

// CheckContext refuses a workload that cannot fit a context of the length that a server gave.
func (c Client) CheckContext(length string) error {
	limit, err := strconv.Atoi(length)
	if err != nil || limit <= 0 {
		return nil //nolint:nilerr // a context that cannot be read is no reason to refuse the cell
	}
	if err := c.Workload.Fits(limit); err != nil {
		return fmt.Errorf("workload %q cannot fit the server's context of %d tokens: %w; set maxInput and maxOutput, or give the server more context", c.Cell.Workload.Name, limit, err)
	}
	return nil
}
