// Two revisions of a model as a regression gate, on the simulator. v2 is slower and less accurate:
//
//	assay run experiments/gate/gate.cue --only noise,quality
//	assay compare v1 v2 --gate
package experiment

name: "gate"
slo: e2e: "250ms"

matrix: {
	model: {
		v1: {repo: "example/toy", revision: "v1"}
		v2: {repo: "example/toy", revision: "v2"}
	}
	precision: bf16: {}
	serving: sim: engine: "sim"
	hardware: gpu: price: perHour: 2.50
	workload: chat: {synthetic: {input: 128, output: 16}, load: 8, sweep: [8, 32]}
}

cells: [_]: C={
	if C.model.name == "v2" {
		flags: {"--speed": 0.8, "--accuracy": 0.85}
	}
}

baseline: model: "v1"

trial: {duration: "600ms", warmup: "150ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 5, prompts: 60}
	quality: arithmetic: {dataset: "../data/arithmetic.csv", scorer: "number", relativeFloor: 0.98}
}
