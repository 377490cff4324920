// Parallel decoding at several counts K of refinement steps, against autoregressive decoding, on the simulator.
// Short outputs rank them one way and long outputs the other. Fewer steps are cheaper and less
// accurate, so the quality floor picks K.
package experiment

name: "decoding"
slo: e2e: "400ms"

_speed: {"--step-cost": "2ms", "--refine-cost": "1us", "--max-batch": 16}

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: bf16: {}
	serving: {
		autoregressive: {engine: "sim", flags: _speed}
		for k in [6, 24, 48] {
			"k\(k)": {engine: "sim", flags: {_speed, "--decoding": "parallel", "--steps": k}}
		}
	}
	hardware: gpu: price: perHour: 2.50
	workload: mixed: {
		synthetic: {input: 32, output: [{tokens: 8, weight: 2}, {tokens: 120, weight: 3}]}
		load: 4
		sweep: [8, 16]
	}
}

baseline: serving: "autoregressive"

trial: {duration: "1s", warmup: "200ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 40}
	quality: arithmetic: {dataset: "../data/arithmetic.csv", scorer: "number", maxOutput: 16, relativeFloor: 0.95}
	composite: {
		edges: [32]
		mixes: {
			short: weights: [0.97, 0.03]
			long: weights: [0.1, 0.9]
		}
	}
}
