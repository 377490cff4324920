// Eight cards, on vLLM: one server on all of them, four replicas behind a router, or prefill apart from decode?
// This file has been loaded and planned, but never run. It needs eight H100s in one machine, vLLM with NIXL, and
// vllm-router. The price is an illustration.
package experiment

name: "eight-cards-vllm"
slo: {ttft: "1s", tpot: "30ms"}

matrix: {
	model: qwen: {repo: "Qwen/Qwen3-32B", revision: "9216db5781bf21249d130ec9da846c4624c16137"}
	precision: bf16: {}
	serving: {
		[_]: {engine: "vllm", flags: "--max-model-len": 16384, startTimeout: "30m"}
		tp8: flags: "--tensor-parallel-size": 8
		// With affinity, a conversation's later turns find its history in the cache.
		tp2x4: {replicas: 4, flags: "--tensor-parallel-size": 2, router: {name: "vllm-router", affinity: true}}
		// Long prompts call for more prefill servers, and long answers for more decode servers.
		for prefills in [1, 2] {
			"split\(prefills)p\(4-prefills)d": {
				roles: {prefill: replicas: prefills, decode: replicas: 4 - prefills}
				flags: "--tensor-parallel-size": 2
				router: {name: "vllm-router", affinity: true}
			}
		}
	}
	// The price is that of the whole system, however it is shared out.
	hardware: node: {accelerator: "H100", count: 8, price: {perHour: 24, basis: "list"}}
	workload: chat: {synthetic: {system: tokens: 500, input: 2000, output: 300, turns: 3}, load: 32, sweep: [32, 64, 128, 256, 512]}
}

baseline: serving: "tp8"
