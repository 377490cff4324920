// Package sim is a simulated LLM server: a continuous-batching scheduler and a
// cost model behind OpenAI's and Anthropic's HTTP APIs.
// docs/simulator.md is its manual.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const loopback = "127.0.0.1"

const (
	autoregressive = "autoregressive"
	parallel       = "parallel"
)

// Config describes one simulated server. The zero value is not valid: Flags
// fills in the defaults, and its help texts say what each field means.
type Config struct {
	// Version is what /info reports. It is the program's, so it has no flag.
	Version string

	Host      string
	Port      int
	Model     string
	Revision  string
	Precision string
	Seed      uint64
	Adapters  []string

	MaxBatch      int
	MaxQueue      int
	Context       int
	KVTokens      int
	PrefillChunk  int
	NoPrefixCache bool

	Decoding string
	Steps    int
	Block    int

	Speculate  int
	Acceptance float64

	Role         string
	TransferCost time.Duration

	TensorParallel int
	SerialShare    float64

	Speed        float64
	StepCost     time.Duration
	PrefillCost  time.Duration
	SequenceCost time.Duration
	KVCost       time.Duration
	RefineCost   time.Duration
	DraftCost    time.Duration
	AdapterCost  time.Duration

	Startup     time.Duration
	ColdPenalty time.Duration
	SleepAfter  time.Duration

	Accuracy float64
	Drift    float64
	KL       float64
	KLSpread float64
}

// Flags registers a flag for each setting, and sets c to the defaults.
func (c *Config) Flags(f *pflag.FlagSet) {
	f.StringVar(&c.Host, "host", loopback, "address to listen on; anyone who reaches it can use the server")
	f.IntVar(&c.Port, "port", 0, "port to listen on; 0 picks a free one")
	f.StringVar(&c.Model, "model", "sim", "model name to report")
	f.StringVar(&c.Revision, "revision", "v1", "model revision to report")
	f.StringVar(&c.Precision, "precision", "bf16", "number format, such as fp8 or int4; scales cost and accuracy")
	f.Uint64Var(&c.Seed, "seed", 0, "chooses the filler text and which questions are hard")
	f.StringSliceVar(&c.Adapters, "adapters", nil, "LoRA adapters that a request may name as its model, such as a,b")

	f.IntVar(&c.MaxBatch, "max-batch", 64, "most requests running at once")
	f.IntVar(&c.MaxQueue, "max-queue", 0, "most requests held beyond a full batch, then 429; 0 is no limit")
	f.IntVar(&c.Context, "context", 32768, "most tokens in a prompt and its output")
	f.IntVar(&c.KVTokens, "kv-tokens", 262144, "KV cache capacity in tokens")
	f.IntVar(&c.PrefillChunk, "prefill-chunk", 512, "most prompt tokens computed in one step")
	f.BoolVar(&c.NoPrefixCache, "no-prefix-cache", false, "never reuse a prompt's prefix")

	f.StringVar(&c.Decoding, "decoding", autoregressive, "autoregressive or parallel")
	f.IntVar(&c.Steps, "steps", 32, "refinement steps per block in parallel decoding")
	f.IntVar(&c.Block, "block", 256, "output tokens per block in parallel decoding")
	f.IntVar(&c.Speculate, "speculate", 0, "draft tokens for each decoding request in a step; 0 is no speculation")
	f.Float64Var(&c.Acceptance, "acceptance", 0.7, "chance that a draft token is accepted, if those before it were")

	f.StringVar(&c.Role, "role", roleBoth, "both, or prefill or decode for one half of a pair behind a router")
	f.DurationVar(&c.TransferCost, "transfer-cost", 2*time.Microsecond, "time per prompt token that a decode server fetches")
	f.IntVar(&c.TensorParallel, "tensor-parallel", 1, "cards that share each step")
	f.Float64Var(&c.SerialShare, "serial-share", 0.15, "share of a step that more cards do not shorten")

	f.Float64Var(&c.Speed, "speed", 1, "hardware factor; 2 halves the time of every step")
	f.DurationVar(&c.StepCost, "step-cost", 4*time.Millisecond, "fixed time of a step")
	f.DurationVar(&c.PrefillCost, "prefill-cost", 15*time.Microsecond, "time per prompt token computed")
	f.DurationVar(&c.SequenceCost, "sequence-cost", 50*time.Microsecond, "time per decoding request in a step")
	f.DurationVar(&c.KVCost, "kv-cost", 20*time.Nanosecond, "time per token that a decoding request attends to")
	f.DurationVar(&c.RefineCost, "refine-cost", 4*time.Microsecond, "time per block token in a refinement step")
	f.DurationVar(&c.DraftCost, "draft-cost", 100*time.Microsecond, "time per draft token, accepted or not")
	f.DurationVar(&c.AdapterCost, "adapter-cost", 200*time.Microsecond, "time per distinct adapter in a step")

	f.DurationVar(&c.Startup, "startup", 200*time.Millisecond, "time from launch to ready; 503 until then")
	f.DurationVar(&c.ColdPenalty, "cold-penalty", 100*time.Millisecond, "extra time for the first step after a start or a sleep")
	f.DurationVar(&c.SleepAfter, "sleep-after", 0, "idle time after which the server is cold again; 0 is never")

	f.Float64Var(&c.Accuracy, "accuracy", 0.95, "share of questions answered correctly at full precision")
	f.Float64Var(&c.Drift, "drift", 0.02, "share of replies reworded when they run in a batch")
	f.Float64Var(&c.KL, "kl", 0, "KL of the exact model's beliefs from this one's, in nats a token of filler")
	f.Float64Var(&c.KLSpread, "kl-spread", 0, "deviation of the logarithm of that KL among prompts")
}

// Validate reports every setting that is out of range, by its flag.
func (c Config) Validate() error {
	const (
		maxTokens = 1 << 30
		maxWait   = 24 * time.Hour
	)
	return errors.Join(
		given("host", c.Host),
		within("port", c.Port, 0, 65535),
		given("model", c.Model),
		given("revision", c.Revision),
		oneOf("precision", c.Precision, slices.Sorted(maps.Keys(precisions))...),
		c.validateAdapters(),
		within("max-batch", c.MaxBatch, 1, 1<<20),
		within("max-queue", c.MaxQueue, 0, 1<<20),
		within("context", c.Context, 2, maxTokens),
		within("kv-tokens", c.KVTokens, pageTokens, maxTokens),
		within("prefill-chunk", c.PrefillChunk, 1, maxTokens),
		oneOf("decoding", c.Decoding, autoregressive, parallel),
		within("steps", c.Steps, 1, 1<<16),
		within("block", c.Block, 1, 1<<16),
		c.validateSpeculate(),
		within("acceptance", c.Acceptance, 0, 1),
		oneOf("role", c.Role, roleBoth, rolePrefill, roleDecode),
		within("transfer-cost", c.TransferCost, 0, time.Second),
		within("tensor-parallel", c.TensorParallel, 1, 1024),
		within("serial-share", c.SerialShare, 0, 1),
		within("speed", c.Speed, 0.001, 1000),
		within("step-cost", c.StepCost, time.Microsecond, time.Minute),
		within("prefill-cost", c.PrefillCost, 0, time.Minute),
		within("sequence-cost", c.SequenceCost, 0, time.Minute),
		within("kv-cost", c.KVCost, 0, time.Minute),
		within("refine-cost", c.RefineCost, 0, time.Minute),
		within("draft-cost", c.DraftCost, 0, time.Minute),
		within("adapter-cost", c.AdapterCost, 0, time.Minute),
		within("startup", c.Startup, 0, maxWait),
		within("cold-penalty", c.ColdPenalty, 0, maxWait),
		within("sleep-after", c.SleepAfter, 0, maxWait),
		within("accuracy", c.Accuracy, 0, 1),
		within("drift", c.Drift, 0, 1),
		within("kl", c.KL, 0, 1),
		within("kl-spread", c.KLSpread, 0, 2),
	)
}

func (c Config) validateAdapters() error {
	for i, name := range c.Adapters {
		if name == "" || name == c.Model || slices.Contains(c.Adapters[:i], name) {
			return fmt.Errorf("--adapters is %q; give each adapter a name of its own, and not the model's", strings.Join(c.Adapters, ","))
		}
	}
	return nil
}

func (c Config) validateSpeculate() error {
	if c.Speculate > 0 && c.Decoding == parallel {
		return fmt.Errorf("--speculate is %d; it must be 0 with --decoding parallel", c.Speculate)
	}
	return within("speculate", c.Speculate, 0, 64)
}

// contextLength is capped by the KV cache, so that any request that is accepted
// can finish once it runs alone.
func (c Config) contextLength() int {
	return min(c.Context, c.KVTokens/pageTokens*pageTokens)
}

func within[T cmp.Ordered](flag string, v, low, high T) error {
	if v >= low && v <= high { // false for NaN
		return nil
	}
	return fmt.Errorf("--%s is %v; it must be from %v to %v", flag, v, low, high)
}

func oneOf(flag, v string, known ...string) error {
	if slices.Contains(known, v) {
		return nil
	}
	return fmt.Errorf("--%s is %q; it must be one of %s", flag, v, strings.Join(known, ", "))
}

func given(flag, v string) error {
	if v == "" {
		return fmt.Errorf("--%s is empty; give it a name", flag)
	}
	return nil
}
