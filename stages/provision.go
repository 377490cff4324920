package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/rig"
	"assay/internal/row"
)

// Provision brings the server up, records what is really there, and holds it against the declaration.
// It runs before any stage. An error means that the cell cannot be measured.
func Provision(ctx context.Context, b *rig.Bench) error {
	if err := b.BeforeTrial(ctx); err != nil {
		return err
	}
	inTime := ctx
	if within := b.Experiment.Stages.Sweep.Within; within != nil {
		var cancel context.CancelFunc
		inTime, cancel = context.WithTimeoutCause(ctx, within.Duration,
			fmt.Errorf("the server had not answered a first small request after %s; if it is only slow, raise --for (stages.sweep.within)", words.Pause(within.Duration)))
		defer cancel()
	}
	f, err := b.Inspect(inTime)
	if f == nil {
		return err
	}
	event := row.Event{Kind: row.Provisioned, At: time.Now(), Machine: b.Machine, ReadyNS: int64(b.Startup), HeldNS: b.Held.Take()}
	if err = cmp.Or(b.Record.AddEvent(event, f...), err); err != nil {
		return err
	}
	if slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return t.Machine != b.Machine }) {
		b.Lines().Say("provision", "the machine or server has changed, so the cell starts again")
	}
	b.Lines().Say("provision", "%s", provisionLine(b, f))
	for _, fact := range f {
		if slices.Contains([]string{"caveat_cards", "caveat_shared_card", "caveat_refused", "caveat_bursts", "caveat_behind_router", "caveat_router_drops"}, fact.Fact) {
			b.Lines().Warn(ctx, "provision", fact.Observed)
		}
	}
	return nil
}

func provisionLine(b *rig.Bench, f []row.Fact) string {
	line := "attached"
	if !b.Cell.Attached() {
		line = "ready in " + words.Millis(b.Startup.Seconds()*1000)
	}
	if n := b.Cell.ServerCount(); !b.Cell.Lone() && (!b.Cell.Attached() || b.Cell.Serving.ReplicaURLs != nil) {
		router := ""
		if b.Cell.Router != nil {
			router = " and a router"
		}
		line = words.Plural(n, "server") + router + " " + line
	}
	var verified []string
	for _, fact := range f {
		if fact.Status == row.Verified && fact.Declared != "" {
			verified = append(verified, fact.Fact)
		}
	}
	if verified == nil {
		return line
	}
	return line + "; verified " + strings.Join(verified, ", ")
}
