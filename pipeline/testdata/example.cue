name: "example"
slo: e2e: "1m"
matrix: {
	model: small: {repo: "example/small", revision: "v1"}
	precision: bf16: {}
	serving: today: {engine: "openai", url: string @tag(url)}
	hardware: cpu: price: perHour: 0.10
	workload: chat: {synthetic: {input: 32, output: 1}, sweep: [1, 2]}
}
trial: {requests: 8, warmup: "0s"}
stages: sweep: search: false
