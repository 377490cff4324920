// A real model on real llama-server processes: two precisions by two slot counts, on this machine's CPU.
// `make demo-llamacpp` fetches what it needs and runs it. The price is an illustration.
package experiment

_length: *"full" | "short" @tag(length)
// Your own files, relative to this one: -t trace=conv.csv -t eval=gsm8k.jsonl
_trace: *"" | string         @tag(trace)
_eval:  *_questions | string @tag(eval)

_questions: "../data/general-knowledge.csv"

name: "llamacpp"
slo: e2e: "2s"

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: {f16: {}, q8_0: {}}
	serving: {
		for n in [1, 4] {
			// On one thread, the server leaves a core to the client even on a small machine.
			"slots\(n)": {engine: "llamacpp", flags: {"--parallel": n, "--ctx-size": 512 * n, "--threads": 1}}
		}
	}
	hardware: cpu: price: perHour: 0.09
	workload: chat: {
		if _trace == "" {synthetic: {input: 48, output: 8}}
		if _trace != "" {trace: _trace, maxInput: 48, maxOutput: 8}
		load: 2
	}
}

cells: [_]: C={
	checkpoint: path: "models/\(C.model.name)-\(C.precision.name).gguf"
}

baseline: {precision: "f16", serving: "slots1"}

stages: quality: answers: {
	dataset: _eval
	if _eval == _questions {scorer: "contains", maxOutput: 16}
	if _eval != _questions {scorer: "number", maxOutput: 24}
}

if _length == "full" {
	slo: percentile: 90
	matrix: workload: chat: sweep: [1, 4, 8]
	trial: {duration: "3s", warmup: "500ms"}
	stages: {
		cold: {starts: 2, idle: "1s"}
		noise: {repeats: 3, prompts: 12}
		quality: answers: {items: 40, relativeFloor: 0.75}
	}
}

if _length == "short" {
	slo: percentile: 50
	matrix: workload: chat: sweep: [2]
	trial: {requests: 2, warmup: "0s"}
	stages: {
		cold: {starts: 1, idle: "100ms"}
		noise: {repeats: 2, prompts: 0}
		sweep: search: false
		quality: answers: items: 2
	}
}
