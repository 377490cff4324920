// Which is the cheapest precision that is still the same model? It needs prompts, and no labels.
// All of it is simulated: the KLs are set below, the answers are filler, and the price is an illustration.
// prompts.txt is eight model-written requests about each of twenty subjects.
package experiment

name: "fidelity"
slo: e2e: "250ms"

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: {bf16: {}, fp8: {}, awq: {}, int4: {}}
	serving: batch32: {
		engine: "sim"
		flags: {"--max-batch": 32, "--step-cost": "2ms", "--sequence-cost": "150us"}
	}
	hardware: card: price: {perHour: 1.20, basis: "list"}
	workload: chat: {
		synthetic: {input: 64, output: 24}
		load: 8
		sweep: [16, 32]
	}
}

// These are the truths that the stage should find. Some prompts move much more than others.
cells: [_]: C={
	flags: "--kl": {bf16: 0, fp8: 0.002, awq: 0.04, int4: 0.16}[C.precision.name]
	flags: "--kl-spread": 0.8
}

baseline: precision: "bf16"

trial: {duration: "600ms", warmup: "150ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 30}
	fidelity: own: {prompts: "prompts.txt", maxOutput: 32, maxKL: 0.02}
}
