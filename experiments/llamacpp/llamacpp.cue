// A real model on real llama-server processes: two precisions by two slot counts, on this machine's CPU.
// `make demo-llamacpp` fetches what it needs and runs it. The price is an illustration.
package experiment

_length: *"full" | "short" @tag(length)
// Your own files, relative to this one: -t trace=conv.csv -t eval=gsm8k.jsonl
_trace: *"" | string                      @tag(trace)
_eval:  *"../data/arithmetic.csv" | string @tag(eval)

name: "llamacpp"
slo: {e2e: "3s", percentile: 90}

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: {f16: {}, q8_0: {}}
	serving: {
		for n in [1, 4] {
			"slots\(n)": {engine: "llamacpp", flags: {"--parallel": n, "--ctx-size": 512 * n}}
		}
	}
	hardware: cpu: price: perHour: 0.09
	workload: chat: {
		if _trace == "" {synthetic: {input: 64, output: 16}}
		if _trace != "" {trace: _trace, maxInput: 64, maxOutput: 16}
		load: 2
	}
}

cells: [_]: C={
	checkpoint: path: "models/\(C.model.name)-\(C.precision.name).gguf"
}

baseline: {precision: "f16", serving: "slots1"}

stages: quality: answers: {dataset: _eval, scorer: "number", maxOutput: 32}

if _length == "full" {
	matrix: workload: chat: sweep: [1, 4, 8]
	trial: {duration: "6s", warmup: "1s"}
	stages: {
		cold: {starts: 2, idle: "1s"}
		noise: {repeats: 3, prompts: 20}
		quality: answers: items: 30
	}
}

if _length == "short" {
	matrix: workload: chat: sweep: [2]
	trial: {requests: 10, warmup: "0s"}
	stages: {
		cold: {starts: 1, idle: "100ms"}
		noise: {repeats: 2, prompts: 0}
		sweep: search: false
		quality: answers: items: 4
	}
}
