package experiment

// The `router` of a serving entry. Give exactly one of `name` and `command`.
#RouterChoice: {
	// A built-in router, or one that you add to `routers`. With `url`, it says which router is running there.
	name?: string
	// Any other router. It listens on `{port}`, and is ready when /health answers with a status under 500. `{replicas}`,
	// `{prefill}` and `{decode}` are the servers' URLs: one argument each, or joined by commas inside a longer text.
	command?: [string, ...string]
	// Goes before the router's command.
	wrap?: [string, ...string]
	// Appended to the router's command. They override the flags of its entry.
	flags: #Flags
	// Variables of the router.
	env: [string]: string
	// Keep each session on one server. It sets the policy of a named router, and `sessionHeader`.
	affinity: *false | bool
}

// How to launch one kind of router, and what it does to requests.
#Router: {
	// How it is launched, with the placeholders of an engine's command.
	command!: [string, ...string]
	// Its usual flags. They should turn off retries and circuit breakers, which would hide failures.
	flags: #Flags
	// Its variables.
	env: [string]: string
	// The arguments that name its replicas, with `{replicas}` as in a serving entry's `router.command`.
	replicas!: [string, ...string]
	// What takes their place when prefill is apart from decode. Without it, `roles` are refused.
	roles?: {
		// How it passes a request from one to the other. The engine's `roles.handoff` must be the same.
		handoff!: string
		// Given once.
		args: [...string]
		// Given for each prefill server, with its `{url}`, and its own `{port2}` as `{sidePort}`.
		prefill: [...string]
		// Given for each decode server, in the same way.
		decode: [...string]
	}
	ready: {
		// Answers 200 once it can work.
		route: *"/health" | string
		// Where that reply counts the servers that it has taken on. It is ready only when it has them all.
		servers?: string
	}
	// The header by which it keeps a session on one server, and the flags that make it do so.
	affinity?: {header!: =~"^[A-Za-z0-9_-]+$", flags: #Flags}
	// A header of its replies that has the URL of the server that answered.
	replicaHeader?: string
	// The APIs that it has no route for.
	lacks: [..."chat" | "completions" | "responses" | "messages" | "embeddings"]
	// For each API over which it drops the request fields that it does not know, those of an engine or a `body` that it
	// passes on.
	keeps: ["chat" | "completions" | "responses" | "messages" | "embeddings"]: [...string]
}

// The routers that need no definition. docs/deployments.md says what was run.
#Routers: {
	let loopback = ["--host", "127.0.0.1", "--port", "{port}", "--prometheus-host", "127.0.0.1", "--prometheus-port", "{port2}"]
	let plain = {"--disable-retries": true, "--disable-circuit-breaker": true, "--worker-startup-check-interval": 1}

	// Their /health answers before the servers are taken on, and /readiness as soon as one is.
	let workers = {route: "/workers", servers: "workers.#(is_healthy==true)#|#"}

	"vllm-router": {
		command: ["vllm-router", for arg in loopback {arg}]
		flags: {plain, "--log-level": "warning"}
		replicas: ["--worker-urls", "{replicas}"]
		roles: {handoff: "vllm", args: ["--vllm-pd-disaggregation"], prefill: ["--prefill", "{url}"], decode: ["--decode", "{url}"]}
		ready: workers
		affinity: {header: "X-Session-Id", flags: "--policy": "consistent_hash"}
		keeps: embeddings: ["dimensions", "encoding_format", "user"]
	}

	"sglang-router": {
		command: ["sglang-router", "launch", for arg in loopback {arg}]
		flags: {plain, "--log-level": "warn"}
		replicas: ["--worker-urls", "{replicas}"]
		roles: {handoff: "sglang", args: ["--pd-disaggregation"], prefill: ["--prefill", "{url}", "{sidePort}"], decode: ["--decode", "{url}"]}
		ready: workers
		affinity: {header: "X-SMG-Routing-Key", flags: {"--policy": "manual", "--assignment-mode": "min_load"}}
		lacks: ["messages"]
		keeps: {
			chat: [
				"chat_template_kwargs", "frequency_penalty", "ignore_eos", "logit_bias", "min_p", "min_tokens", "presence_penalty", "reasoning_effort",
				"repetition_penalty", "response_format", "seed", "stop", "stop_token_ids", "stream_options", "temperature", "top_k", "top_p",
			]
			responses: ["min_p", "reasoning", "repetition_penalty", "stop", "store", "temperature", "top_k", "top_p"]
			embeddings: ["dimensions", "encoding_format", "user"]
		}
	}
}
