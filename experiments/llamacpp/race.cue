// Twelve real llama-server cells, raced or with -t race=false in full. `make bench-race-llamacpp` runs it both ways.
// Requests and trials are tiny so that both fit in minutes, and the price is an illustration.
package experiment

_race: *true | bool @tag(race,type=bool)

name: "llamacpp-race"
slo: {e2e: "500ms", percentile: 75}

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: {f16: {}, q8_0: {}}
	serving: {
		// The micro-batch is how many tokens go through the model at a time.
		for slots in [1, 4] for micro in [1, 2, 64] {
			"slots\(slots)-micro\(micro)": {
				engine: "llamacpp"
				api:    "completions"
				flags: {"--parallel": slots, "--ctx-size": 256 * slots, "--ubatch-size": micro, "--threads": 1}
			}
		}
	}
	hardware: cpu: price: perHour: 0.09
	workload: short: {synthetic: {input: 6, output: 2}, load: 2}
}

cells: [_]: C={
	checkpoint: path: "models/\(C.model.name)-\(C.precision.name).gguf"
}

trial: {duration: "1s", warmup: "200ms"}
stages: {
	noise: repeats: 3
	sweep: {race: _race, maxLoad: 8}
}
