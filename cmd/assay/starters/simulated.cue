// Which batch size serves this traffic cheapest inside the latency budget?
// It runs on the built-in simulator, so it needs no GPU. `assay schema` documents every field.
package experiment

name: "first"

// The budget: 95 % of requests must end within this time. Other limits: ttft, tpot, stall.
slo: e2e: "300ms"

// Every combination of these five axes is a cell, and is measured.
matrix: {
	model: small: {repo: "example/small", revision: "v1"}
	precision: bf16: {}
	serving: {
		// For a real server, use engine: "llamacpp", or engine: "openai" with a url.
		batch8: {engine: "sim", flags: "--max-batch": 8}
		batch64: {engine: "sim", flags: "--max-batch": 64}
	}
	hardware: gpu: price: perHour: 2.50
	workload: chat: {
		// Lengths in tokens. For your own traffic, use trace: "requests.csv" instead.
		synthetic: {input: 128, output: 24}
		load: 8 // the everyday number of streams
		sweep: [8, 16, 64, 128] // leave it out to double from 1
	}
}

// What runs today; the other cells are compared with it.
baseline: serving: "batch8"

// Short, for a first look. On real hardware remove these lines: a trial is then 60 s.
trial: {duration: "1s", warmup: "300ms"}
stages: {
	cold: {starts: 1, idle: "500ms"}
	noise: {repeats: 3, prompts: 40}
}
