package sim

import (
	"math"
	"time"
)

// A precision scales the time of a step, and the share of right answers.
type precision struct{ time, skill float64 }

var precisions = map[string]precision{
	"fp32": {2, 1}, "f32": {2, 1},
	"bf16": {1, 1}, "fp16": {1, 1}, "f16": {1, 1},
	"fp8":  {0.65, 0.99},
	"int8": {0.7, 0.98}, "q8_0": {0.7, 0.98},
	"awq": {0.55, 0.94}, "gptq": {0.55, 0.94}, "q4_k_m": {0.55, 0.94},
	"int4": {0.5, 0.85}, "fp4": {0.5, 0.85}, "q4_0": {0.5, 0.85},
}

// work is what one step computes.
type work struct {
	prefill  int      // prompt tokens
	decoding int      // sequences
	attended int      // tokens in the context of those sequences
	drafts   int      // tokens
	adapters []string // each once
}

func (c Config) stepTime(w work) time.Duration {
	perSequence := float64(c.SequenceCost)
	if c.Decoding == parallel {
		// The whole block is refined, however little of it the reply needs.
		perSequence += float64(c.RefineCost) * float64(c.Block)
	}
	ns := float64(c.StepCost) +
		float64(c.PrefillCost)*float64(w.prefill) +
		perSequence*float64(w.decoding) +
		float64(c.KVCost)*float64(w.attended) +
		float64(c.DraftCost)*float64(w.drafts) +
		float64(c.AdapterCost)*float64(len(w.adapters))
	ns *= precisions[c.Precision].time / c.Speed
	ns *= c.SerialShare + (1-c.SerialShare)/float64(c.TensorParallel)
	// The cap keeps absurd settings from overflowing into a negative time.
	return time.Duration(math.Round(min(ns, float64(24*time.Hour))))
}

// skill is the share of questions that this configuration gets right.
func (c Config) skill() float64 {
	skill := c.Accuracy * precisions[c.Precision].skill
	if c.Decoding == parallel {
		skill *= 1 - math.Exp2(-float64(c.Steps)/4)
	}
	return skill
}
