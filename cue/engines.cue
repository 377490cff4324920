package experiment

// How to launch and question one kind of server. A `path` picks a value out of
// a JSON reply, with dots between keys and indexes: "data.0.id" (GJSON's syntax).
// In it, {model} is the name that requests carry.
#Engine: {
	// Filled in: {port}, {assay} (this program), {repo} and {revision} (the checkpoint's, else the
	// model's), {path} (a local checkpoint) and {format} (the precision's format, else its name).
	// An engine with no command can only be attached to.
	command?: [string, ...string]
	routes: {
		chat:        *"/v1/chat/completions" | string
		completions: *"/v1/completions" | string
		models:      *"/v1/models" | string
		ready:       *"/v1/models" | string // answers 200 once the server can work, and generates nothing
	}
	capField: *"max_tokens" | string
	// Request fields that make the server generate up to the cap, and whether to send them unasked.
	forceLength?: {body!: {...}, default: *true | bool}
	tokenize?: {route!: string, field!: string, path!: string, body: {...}}
	cache: {
		saltField?: string // a request field whose value keeps caches apart
		off?: {...} // request fields that turn reuse off
		reset?: string // a POST here empties the cache
	}
	// What the server says of itself.
	facts: [#Fact]: {route!: string, path!: string}
	// Where a GGUF file's header is the only witness of its precision: how to learn which file is loaded.
	gguf?: {route!: string, path!: string}
	// Names on a Prometheus route. Between trials the server is left to drain until queue and batch read zero.
	metrics?: {
		route:        *"/metrics" | string
		queue!:       string // a gauge of waiting requests
		batch?:       string // a gauge of running requests
		kv?:          string // a gauge of the KV cache's share in use, from 0 to 1
		preemptions?: string // a counter of requests sent back to the queue
	}
	simulated: *false | bool
	supported: *true | bool // false: a matrix can be planned with it, but not run
}

#Fact: "version" | "model" | "revision" | "precision" | "context_length"

#Library: {
	sim: {
		command: ["{assay}", "sim", "--port", "{port}", "--model", "{repo}", "--revision", "{revision}", "--precision", "{format}"]
		routes: ready: "/health"
		forceLength: body: ignore_eos: true
		tokenize: {route: "/tokenize", field: "prompt", path: "count"}
		cache: {saltField: "cache_salt", reset: "/reset_prefix_cache"}
		facts: {
			for name in ["version", "model", "revision", "precision", "context_length"] {
				(name): {route: "/info", path: name}
			}
		}
		metrics: {queue: "sim_requests_waiting", batch: "sim_requests_running", kv: "sim_kv_usage", preemptions: "sim_preemptions_total"}
		simulated: true
	}

	// Any server that speaks OpenAI's protocol.
	openai: {
		forceLength: {body: ignore_eos: true, default: false}
		facts: context_length: {route: "/v1/models", path: #"data.#(id=="{model}").max_model_len"#}
	}

	llamacpp: {
		command: ["llama-server", "--host", "127.0.0.1", "--port", "{port}", "--model", "{path}", "--metrics", "--cache-ram", "0"]
		routes: ready: "/health"
		forceLength: body: ignore_eos: true
		tokenize: {route: "/tokenize", field: "content", path: "tokens.#"}
		cache: off: cache_prompt: false
		facts: {
			version: {route: "/props", path: "build_info"}
			context_length: {route: "/props", path: "default_generation_settings.n_ctx"}
		}
		gguf: {route: "/props", path: "model_path"}
		metrics: {queue: "llamacpp:requests_deferred", batch: "llamacpp:requests_processing"}
	}

	vllm: supported:   false
	sglang: supported: false
	ollama: supported: false
	tgi: supported:    false
}
