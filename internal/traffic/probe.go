package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

// probeCaps are tried in turn, since some servers have a least cap.
var probeCaps = []int{1, 16, 64, 256}

// Probed is what probes have found out about a server, and so how later requests differ from the usual ones.
type Probed struct {
	// Models are the names in replies, other than the very name that was asked for.
	Models []string

	capsRefused   int
	capField      string // that it takes in place of the engine's
	noUsageOption bool
	noGreedy      bool
}

func (p *Probed) apply(o *protocol.Options) {
	if p.capField != "" {
		o.CapField = p.capField
	}
	o.NoUsageOption, o.Greedy = p.noUsageOption, o.Greedy && !p.noGreedy
}

func (p *Probed) noteModel(name string) {
	if name != "" && !slices.Contains(p.Models, name) {
		p.Models = append(p.Models, name)
	}
}

// Concessions says what the server refused, and what is sent instead. It is "" if nothing is.
func (p *Probed) Concessions() string {
	var said []string
	if p.capField != "" {
		said = append(said, "the server refused the usual field for the cap, so it is sent as "+p.capField)
	}
	if p.noUsageOption {
		said = append(said, "the server refused stream_options, so it is not asked for token counts")
	}
	if p.noGreedy {
		said = append(said, "the server refused temperature 0, so answers are sampled at its own temperature, and vary by chance")
	}
	return strings.Join(said, "; ")
}

// Probe asks for as few tokens as the server allows, outside any trial. Of replicas with no router it asks the first.
func (c Client) Probe(ctx context.Context, prompt string) (request.Result, error) {
	var atLowestCap string
	for {
		result, err := c.probeOnce(ctx, prompt, false)
		switch {
		case err != nil || answered(result):
			return result, err
		case refused(result) && c.concede(result.Error):
		case refused(result) && !c.Cell.Embeds() && namedField(result.Error, unsendable) == "" && c.Probed.capsRefused < len(probeCaps)-1:
			atLowestCap = cmp.Or(atLowestCap, result.Error)
			c.Probed.capsRefused++
		case atLowestCap != "" && atLowestCap != result.Error:
			return result, fmt.Errorf("a probe was refused (%s), and with a higher cap ended as %s: %s%s", atLowestCap, result.Outcome, result.Error, Remedy(result))
		default:
			return result, fmt.Errorf("a probe ended as %s: %s%s", result.Outcome, result.Error, Remedy(result))
		}
	}
}

// ProbeEach probes the replicas themselves, side by side, and names those that fail. It follows a Probe, or else
// each replica is left to find out again what the server refuses.
func (c Client) ProbeEach(ctx context.Context, replicas []Replica) error {
	found, failures := make([]Probed, len(replicas)), make([]error, len(replicas))
	var probing sync.WaitGroup
	for i, replica := range replicas {
		one := c
		found[i] = *c.Probed
		one.Server.URL, one.Probed, found[i].Models = replica.URL, &found[i], nil
		probing.Go(func() {
			if _, failures[i] = one.Probe(ctx, "hello"); failures[i] != nil && replica.Name != "" {
				failures[i] = fmt.Errorf("%s: %w", replica.Name, failures[i])
			}
		})
	}
	probing.Wait()
	for _, probed := range found {
		for _, model := range probed.Models {
			c.Probed.noteModel(model)
		}
	}
	return cmp.Or(context.Cause(ctx), errors.Join(failures...))
}

// ProbeGreedy finds whether the server takes the temperature at which questions are asked. It follows a Probe that was answered.
func (c Client) ProbeGreedy(ctx context.Context) error {
	result, err := c.probeOnce(ctx, "hello", true)
	_, chosen := c.Cell.Serving.Body["temperature"]
	c.Probed.noGreedy = !chosen && refused(result)
	return err
}

// probeOnce tries again only after a failure that may pass.
func (c Client) probeOnce(ctx context.Context, prompt string, greedy bool) (request.Result, error) {
	target := c.target(false)
	target.Options.Greedy = greedy
	client, err := target.newWireClient()
	if err != nil {
		return request.Result{}, err
	}
	defer client.Close()
	// A first request may load the model, which trial.timeout is not meant to cover.
	patience := max(c.Experiment.Trial.Timeout.Duration, 30*time.Second)
	if c.Cell.Engine.Lazy {
		patience = max(patience, c.Cell.Serving.StartTimeout.Duration)
	}
	passing := []request.Outcome{request.Rejected, request.ServerError, request.Truncated, request.Connection}
	for attempt := 1; ; attempt++ {
		result := client.Send(ctx, c.probeRequest(prompt), time.Now().Add(patience))
		c.Probed.noteModel(result.Model)
		if ctx.Err() != nil || answered(result) || refused(result) || attempt == 3 || !slices.Contains(passing, result.Outcome) || result.RetryAfter > patience {
			return result, context.Cause(ctx)
		}
		if err := sleep.For(ctx, max(result.RetryAfter, time.Duration(attempt)*500*time.Millisecond)); err != nil {
			return result, err
		}
	}
}

func (c Client) probeRequest(prompt string) request.Request {
	if c.Cell.Embeds() {
		return request.Request{Prompt: prompt}
	}
	limit := probeCaps[c.Probed.capsRefused]
	// Anthropic refuses a cap that is not above the budget for thinking.
	if thinking, ok := c.Cell.Serving.Body["thinking"].(map[string]any); ok && c.Cell.Serving.API == "messages" {
		budget, _ := strconv.Atoi(fmt.Sprint(thinking["budget_tokens"]))
		limit += budget
	}
	return request.Request{Prompt: prompt, MaxTokens: limit}
}

// answered is enough for a probe: so few tokens may well have no text, and a filter may dislike a made-up prompt.
func answered(r request.Result) bool {
	return r.Outcome == request.OK || r.FinishReason != "" && slices.Contains([]request.Outcome{request.Short, request.Malformed, request.Truncated}, r.Outcome)
}

// refused means that the server objects to something in the request's body. A gateway may pass that on as an error of its own.
func refused(r request.Result) bool {
	if r.Outcome == request.ServerError {
		return r.FinishReason == "" && namedField(r.Error, slices.Concat(capFields, unsendable)) != ""
	}
	return r.Outcome == request.BadRequest && (r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity)
}

// concede gives way to a refusal where the measurement stays true, and the user has not chosen the field. It reports whether it did.
func (c Client) concede(refusal string) bool {
	p, serving := c.Probed, c.Cell.Serving
	_, usageChosen := serving.Body["stream_options"]
	switch {
	case !serving.Completes():
		return false
	case !p.noUsageOption && !usageChosen && namedField(refusal, usageFields) != "":
		p.noUsageOption = true
	case p.capField == "" && serving.CapField == "" && refusesCapField(refusal):
		p.capField = "max_completion_tokens"
		if c.Cell.Engine.CapField == p.capField {
			p.capField = "max_tokens"
		}
	default:
		return false
	}
	return true
}
