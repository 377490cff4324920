// An engine of one's own: `transformers serve`, on this machine's CPU. The price is an illustration.
//
//	pip install 'transformers[serving]' requests pillow
//	assay run experiments/engines/transformers.cue
package experiment

name: "transformers"
slo: {e2e: "30s", percentile: 75}

engines: transformers: {
	command: ["transformers", "serve", "{repo}@{revision}", "--host", "127.0.0.1", "--port", "{port}"]
	routes: ready: "/health"
	// It takes generation settings as a string of JSON. With no end mark, a reply runs to its cap.
	forceLength: body: generation_config: #"{"eos_token_id": null}"#
	// It lists its one model as repo@revision. It does not say which dtype it loaded, so that stays declared.
	facts: {
		model: log:    #"Loading ([^@\s]+)@"#
		revision: log: #"Loading [^@\s]+@(\S+)"#
	}
}

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: f32: flags: "--dtype": "float32"
	serving: plain: {engine: "transformers", flags: "--device": "cpu"}
	hardware: cpu: price: perHour: 0.09
	workload: chat: {synthetic: {input: 48, output: 6}, load: 1, sweep: [1, 2]}
}

// Short, for a first look.
trial: {requests: 4, warmup: "0s"}
stages: {
	cold: {starts: 1, idle: "100ms"}
	noise: {repeats: 2, prompts: 0}
	sweep: search: false
}
