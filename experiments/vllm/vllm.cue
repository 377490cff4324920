// A real model on real vLLM processes: which batch size is cheapest, on one core of this machine's CPU?
// `make demo-vllm` builds what it needs and runs it. The price is an illustration.
package experiment

name: "vllm"
slo: {e2e: "4s", percentile: 75}

matrix: {
	model: smol: {repo: "HuggingFaceTB/SmolLM2-135M-Instruct", revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
	precision: f32: flags: "--dtype": "float32"
	serving: {
		for n in [1, 2, 4] {
			"batch\(n)": {
				engine: "vllm"
				flags: {"--max-num-seqs": n, "--max-model-len": 256, "--enforce-eager": true}
				// On one thread, the server leaves a core to the client even on a small machine.
				env: {OMP_NUM_THREADS: "1", VLLM_CPU_OMP_THREADS_BIND: "nobind", VLLM_CPU_KVCACHE_SPACE: "1"}
				// Its processes meet on loopback, and report to nobody.
				env: {VLLM_HOST_IP: "127.0.0.1", GLOO_SOCKET_IFNAME: "lo", VLLM_NO_USAGE_STATS: "1"}
			}
		}
	}
	hardware: cpu: price: perHour: 0.09
	workload: chat: {synthetic: {input: 40, output: 6}, load: 2, sweep: [2, 4]}
}

baseline: serving: "batch1"

// A core gives a few tokens a second, so the trials are as short as will still part the cells.
trial: {requests: 8, warmup: "0s"}
stages: {
	cold: {starts: 1, idle: "1s"}
	noise: {repeats: 2, prompts: 0}
	sweep: search: false
	quality: answers: {dataset: "../data/general-knowledge.csv", scorer: "contains", maxOutput: 12, items: 12, relativeFloor: 0.5}
}
