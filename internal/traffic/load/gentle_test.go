package load

import (
	"context"
	"strings"
	"testing"
	"time"

	"assay/internal/request"
)

var gentlePlan = Plan{Scenario: Concurrent, Load: 4, Warmup: sec, Duration: 10 * sec, MinRequests: 1, Gentle: true}

func TestAGentleTrialCancelsNoRequest(t *testing.T) {
	r := run(t, gentlePlan, taking(sec, nil))
	if r.Abandoned > 0 || r.Interrupted || len(r.rows[Cooldown]) == 0 {
		t.Errorf("the window is %+v, with %d requests in the cool-down", r.Window, len(r.rows[Cooldown]))
	}
}

// failing is a server that fails some requests at once.
func failing(with request.Result, fails func(prompt string) bool) Sender {
	return func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		if !fails(req.Prompt) {
			return taking(sec, nil)(ctx, req, deadline)
		}
		r := with
		r.Sent, r.End = time.Now(), time.Now()
		return r
	}
}

func TestAGentleTrialSendsNothingAfterARefusal(t *testing.T) {
	r := run(t, gentlePlan, failing(request.Result{Outcome: request.Rejected, RetryAfter: 7 * sec}, func(prompt string) bool { return prompt == "measured 5" }))
	if len(r.rows[Measured]) != 6 || len(r.rows[Cooldown]) > 0 || !r.Refused || !r.Interrupted || r.Abandoned > 0 {
		t.Fatalf("%d measured requests, and the window is %+v", len(r.rows[Measured]), r.Window)
	}
	if got, want := r.RestUntil.Sub(r.Began), r.rows[Measured][5].End+7*sec; got != want {
		t.Errorf("it rests until %v, want %v", got, want)
	}
}

func TestAGentleTrialBearsAFewOtherFailures(t *testing.T) {
	reset := request.Result{Outcome: request.Connection}
	if r := run(t, gentlePlan, failing(reset, func(prompt string) bool { return prompt == "measured 5" || prompt == "measured 6" })); r.Refused {
		t.Error("two failures stopped it")
	}
	r := run(t, gentlePlan, failing(reset, func(prompt string) bool { return strings.HasPrefix(prompt, "measured") }))
	if !r.Refused || len(r.rows[Measured]) != 3 {
		t.Errorf("refused is %v after %d failures, want it at the third", r.Refused, len(r.rows[Measured]))
	}
}
