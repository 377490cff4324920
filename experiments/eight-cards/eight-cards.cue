// Eight cards, on the simulator: one server on all of them, four replicas behind a router, or prefill apart from decode?
// The costs are invented, and so is the answer. vllm.cue asks the same of real cards. It takes about seven minutes.
package experiment

name: "eight-cards"
slo: {ttft: "600ms", tpot: "30ms"}

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: bf16: {}
	serving: {
		// These are one card's times. With a serial share of 0.15, two cards are 1.74 times as fast, and eight 3.90 times.
		[_]: {
			engine: "sim"
			flags: {"--step-cost": "24ms", "--prefill-cost": "120us", "--sequence-cost": "600us", "--serial-share": 0.15, "--max-batch": 128}
		}
		tp8: flags: "--tensor-parallel": 8
		tp2x4: {replicas: 4, flags: "--tensor-parallel": 2, router: name: "sim"}
		// No prompt holds up a decoding step here, but each crosses the link.
		split: {
			roles: {prefill: replicas: 3, decode: {replicas: 1, flags: "--transfer-cost": "10us"}}
			flags: "--tensor-parallel": 2
			router: name:               "sim"
		}
	}
	// The price is that of the whole system, however it is shared out.
	hardware: node: {count: 8, price: {perHour: 24, basis: "list"}}
	workload: chat: {synthetic: {system: tokens: 256, input: 600, output: 32}, load: 16, sweep: [16, 32, 48, 64]}
}

baseline: serving: "tp8"

trial: {duration: "2s", warmup: "1s"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 20}
}
