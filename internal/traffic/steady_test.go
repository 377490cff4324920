package traffic

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"

	"assay/internal/lib/testenv"
	"assay/internal/request"
	"assay/internal/sim"
	"assay/internal/traffic/load"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/workload"
)

// reply times what the simulator writes, with no socket between.
type reply struct {
	*httptest.ResponseRecorder
	result  *request.Result
	decoder protocol.Decoder
	delta   request.Delta
}

func (r *reply) Write(events []byte) (int, error) {
	for event := range bytes.SplitSeq(events, []byte("\n\n")) {
		if data, ok := bytes.CutPrefix(event, []byte("data: ")); !ok || r.decoder.Decode(data, &r.delta) != nil {
			continue
		}
		if len(r.delta.Answer) > 0 && r.result.FirstToken.IsZero() {
			r.result.FirstToken = time.Now()
		}
		if u := r.delta.Usage; u.Input.Known {
			r.result.Outcome, r.result.InputTokens, r.result.CachedTokens = request.OK, u.Input, u.Cached
		}
	}
	return len(events), nil
}

func sendTo(server http.Handler, chat protocol.Protocol) load.Sender {
	return func(ctx context.Context, req request.Request, _ time.Time) (result request.Result) {
		result = request.Result{Outcome: request.Cancelled, Sent: time.Now()}
		defer func() {
			_ = recover() // the handler's way of hanging up
			result.End = time.Now()
		}()
		body, _ := chat.Encode(nil, &req)
		w := &reply{ResponseRecorder: httptest.NewRecorder(), result: &result, decoder: chat.NewDecoder()}
		server.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/chat/completions", bytes.NewReader(body)))
		return result
	}
}

// figures are those of one window or of several, pooled as a point pools its repeats.
type figures struct {
	seconds       float64
	ttfts         []time.Duration
	input, cached int
}

func (f figures) perSecond() float64 { return float64(len(f.ttfts)) / f.seconds }
func (f figures) share() float64     { return float64(f.cached) / float64(f.input) }

func (f figures) p95() float64 {
	return slices.Sorted(slices.Values(f.ttfts))[(95*len(f.ttfts)+99)/100-1].Seconds()
}

func (f figures) String() string {
	return fmt.Sprintf("%.2f requests/s, p95 TTFT %.2f s, %.0f%% cached", f.perSecond(), f.p95(), 100*f.share())
}

func pooled(windows []figures) (all figures) {
	for _, f := range windows {
		all = figures{all.seconds + f.seconds, append(all.ttfts, f.ttfts...), all.input + f.input, all.cached + f.cached}
	}
	return all
}

// simulate plays one trial of the sessions on a fresh simulator, on a fake clock.
func simulate(t *testing.T, w *workload.Workload, plan load.Plan, repeat int, flags ...string) (f figures) {
	t.Helper()
	var cfg sim.Config
	set := pflag.NewFlagSet("sim", pflag.PanicOnError)
	cfg.Flags(set)
	_ = set.Parse(append(flags, "--startup=0s", "--cold-penalty=0s"))
	api, _ := protocol.Lookup("chat")
	chat, _ := api.New(protocol.Options{Body: map[string]any{"ignore_eos": true}})
	seed := workload.Seed{Repeat: repeat}
	plan.Sessions, plan.Turns, plan.Timeout, plan.Seed = true, w.MeanTurns(), time.Hour, seed.For("arrivals")
	plays := w.Plays(workload.Trial{Seed: seed, Salt: uint64(repeat), Keep: true, Calibration: workload.Calibration{Overhead: 3, PerWord: 1}})
	synctest.Test(t, func(t *testing.T) {
		server, err := sim.Handler(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		var mu sync.Mutex
		window := load.Run(t.Context(), plan, load.Supply{Sessions: plays}, sendTo(server, chat), func(r load.Row) {
			mu.Lock()
			defer mu.Unlock()
			if r.Phase == load.Measured && r.Outcome == request.OK {
				f.ttfts, f.input, f.cached = append(f.ttfts, r.FirstToken-r.Scheduled), f.input+r.InputTokens.N, f.cached+r.CachedTokens.N
			}
		})
		f.seconds = (window.End - window.Start).Seconds()
	})
	return f
}

// agents are 40 sessions of 60 to 140 turns, which last about a quarter of an hour. A prompt grows by 20 to 100
// tokens a turn from 1,000, to 4,000 on average, and pauses are exponential with a mean of 8 s.
func agents() *workload.Workload {
	w, random := &workload.Workload{}, rand.New(rand.NewPCG(1, 2))
	for range 40 {
		calls := []workload.Call{{Input: 1000, Output: 20, From: -1}}
		for i := range int32(59 + random.IntN(81)) {
			calls = append(calls, workload.Call{
				After: []int32{i}, Pause: time.Duration(random.ExpFloat64() * 8e9), From: i, Shared: calls[i].Input,
				Input: calls[i].Input + 20 + random.Int32N(81), Output: 5 + random.Int32N(21),
			})
		}
		w.AddSession(workload.Session{Calls: calls}, 0)
	}
	return w
}

var slowPrefill = []string{"--kv-tokens=262144", "--prefill-cost=100us", "--step-cost=20ms", "--prefill-chunk=2048", "--max-batch=256"}

func short(scenario string, at float64) load.Plan {
	return load.Plan{Scenario: scenario, Load: at, Warmup: 10 * time.Second, Duration: time.Minute}
}

func long(scenario string, at float64) load.Plan {
	plan := short(scenario, at)
	plan.Duration *= 30
	return plan
}

func off(got, want float64) float64 { return math.Abs(got/want - 1) }

// shortAndLong gives so many short windows, and one that is 30 times as long.
func shortAndLong(t *testing.T, w *workload.Workload, scenario string, at float64, repeats int, flags []string) (windows []figures, want figures) {
	t.Helper()
	for repeat := range repeats {
		windows = append(windows, simulate(t, w, short(scenario, at), repeat+1, flags...))
	}
	return windows, simulate(t, w, long(scenario, at), 0, flags...)
}

func TestAPointsShortTrialsHaveTheFiguresOfALongOne(t *testing.T) {
	w := agents()
	// Each stream sends a request every 8 s and 0.35 s, while the cache holds its prompt. An open loop sends its rate's worth.
	// With no hits, the server computes 2,048 tokens in 225 ms, and the mean prompt has about 4,100.
	for _, c := range []struct {
		scenario        string
		load, perSecond float64
	}{{load.Concurrent, 32, 32 / 8.35}, {load.Concurrent, 96, 2048 / 0.225 / 4100}, {load.Server, 0.035, 0.035 * w.MeanTurns()}} {
		windows, want := shortAndLong(t, w, c.scenario, c.load, 5, slowPrefill)
		if got := pooled(windows); off(got.perSecond(), want.perSecond()) > 0.1 || off(got.p95(), want.p95()) > 0.1 || off(got.perSecond(), c.perSecond) > 0.1 {
			t.Errorf("%s at %v: %v, want %v, and %.2f a second by arithmetic", c.scenario, c.load, got, want, c.perSecond)
		}
	}
}

func TestShortTrialsShowTheCliffWhereSessionsOutgrowTheCache(t *testing.T) {
	w := agents()
	// 262,144 tokens hold 64 prompts of 4,100.
	fits, spills := simulate(t, w, short(load.Concurrent, 48), 0, slowPrefill...), simulate(t, w, short(load.Concurrent, 80), 0, slowPrefill...)
	if best, _ := w.BestCachedShare(); fits.share() < best-0.02 || spills.share() > best-0.2 || spills.p95() < 10*fits.p95() {
		t.Errorf("48 sessions: %v; 80: %v; the best share is %.2f", fits, spills, best)
	}
}

var studyRepeats = flag.Int("study", 0, "run the study of short trials with this many of each; docs/sessions.md has the results")

func TestStudyShortTrials(t *testing.T) {
	if *studyRepeats == 0 {
		t.Skip("takes minutes; give -study")
	}
	weka, err := workload.ReadTrace(filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "the public data"), "weka"), workload.TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	weka.CapPauses(workload.DefaultMaxThink)
	node := []string{"--kv-tokens=8000000", "--context=131072", "--prefill-cost=10us", "--kv-cost=1ns", "--step-cost=12ms", "--prefill-chunk=8192", "--max-batch=512"}
	for _, c := range []struct {
		name, scenario string
		w              *workload.Workload
		load           float64
		flags          []string
	}{
		{"made-up", load.Concurrent, agents(), 32, slowPrefill}, {"made-up", load.Concurrent, agents(), 64, slowPrefill},
		{"made-up", load.Concurrent, agents(), 96, slowPrefill}, {"made-up", load.Server, agents(), 0.035, slowPrefill},
		{"weka", load.Concurrent, weka, 48, node}, {"weka", load.Concurrent, weka, 160, node}, {"weka", load.Server, weka, 0.1, node},
	} {
		t.Run(fmt.Sprint(c.name, "-", c.scenario, "-", c.load), func(t *testing.T) {
			windows, want := shortAndLong(t, c.w, c.scenario, c.load, *studyRepeats, c.flags)
			var rates, tails []float64
			for _, f := range windows {
				rates, tails = append(rates, off(f.perSecond(), want.perSecond())), append(tails, off(f.p95(), want.p95()))
			}
			slices.Sort(rates)
			slices.Sort(tails)
			got := pooled(windows)
			t.Logf("long: %v; pooled: %+.1f%% and %+.1f%%, %.0f%% cached; one window's median and worst error: %.1f%% and %.1f%% in rate, %.1f%% and %.1f%% in p95",
				want, 100*(got.perSecond()/want.perSecond()-1), 100*(got.p95()/want.p95()-1), 100*got.share(),
				100*rates[len(rates)/2], 100*rates[len(rates)-1], 100*tails[len(tails)/2], 100*tails[len(tails)-1])
		})
	}
}
