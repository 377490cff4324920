// Ollama on a local GGUF file, which it imports into its own store. The price is an illustration.
//
//	experiments/llamacpp/prepare.sh
//	assay run experiments/engines/ollama.cue
package experiment

name: "ollama"
slo: {e2e: "30s", percentile: 75}

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: q8_0: {}
	// Ollama takes its settings from variables, not flags.
	serving: slots2: {engine: "ollama", env: {OLLAMA_NUM_PARALLEL: "2", OLLAMA_CONTEXT_LENGTH: "512"}}
	hardware: cpu: price: perHour: 0.09
	workload: chat: {synthetic: {input: 48, output: 6}, load: 1, sweep: [1, 2]}
}

cells: [_]: C={checkpoint: path: "../llamacpp/models/smol-\(C.precision.name).gguf"}

// Short, for a first look.
trial: {requests: 4, warmup: "0s"}
stages: {
	cold: {starts: 1, idle: "100ms"}
	noise: {repeats: 2, prompts: 0}
	sweep: search: false
}
