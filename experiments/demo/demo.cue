// The whole pipeline on the simulator: which precision, on which card, serves this traffic cheapest?
// Times are scaled down, so that it takes a minute or two. Prices are illustrations.
package experiment

name: "demo"
slo: e2e: "150ms"

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: {bf16: {}, fp8: {}, int4: {}}
	serving: batch64: {
		engine: "sim"
		flags: {"--max-batch": 64, "--step-cost": "2ms", "--prefill-cost": "40us", "--sequence-cost": "150us"}
	}
	hardware: {
		large: price: {perHour: 2.90, basis: "list"}
		small: price: {perHour: 1.20, basis: "list"}
	}
	workload: chat: {
		synthetic: {input: 64, output: [{tokens: 8}, {tokens: 16}, {tokens: 24}]}
		load: 8
		sweep: [16, 32, 64]
	}
}

// The large card is 1.6 times as fast. Four of the six combinations are of interest.
cells: [_]: C={
	flags: "--speed": {large: 1.6, small: 1}[C.hardware.name]
	skip: C.precision.name == {large: "int4", small: "bf16"}[C.hardware.name]
}

baseline: {precision: "bf16", hardware: "large"}

trial: {duration: "600ms", warmup: "150ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 100}
	quality: arithmetic: {dataset: "../data/arithmetic.csv", scorer: "number", relativeFloor: 0.95}
	cost: demandPerHour: 5_000_000
	composite: {edges: [8, 16], mixes: brief: weights: [0.8, 0.15, 0.05]}
}
