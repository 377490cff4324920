// Agent sessions on the simulator: is a card with four times the cache worth twice the price?
// Both are equally fast. What sets a capacity is how many sessions' histories the cache holds between their turns.
// Times are scaled down, so that it takes under ten minutes. Prices are illustrations.
package experiment

name: "agent"
slo: ttft: "300ms"

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: bf16: {}
	serving: messages: {engine: "sim", api: "messages", sessionHeader: "X-Session-Id"}
	hardware: {
		small: price: {perHour: 1.20, basis: "list"}
		large: price: {perHour: 2.40, basis: "list"}
	}
	workload: coding: {trace: "../data/agent-sessions.jsonl", history: "added", load: 4, sweep: [4, 8, 16, 32, 48]}
}

cells: [_]: C={flags: "--kv-tokens": {small: 32768, large: 131072}[C.hardware.name]}

baseline: hardware: "small"

trial: {duration: "2s", warmup: "500ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 10}
}
