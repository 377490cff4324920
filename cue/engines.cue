package experiment

// How to launch and question one kind of server. A `path` picks a value out of a JSON reply in GJSON's syntax, as
// "data.0.id" does. In a path, `{model}` is the name that requests carry.
#Engine: {
	// How it is launched. Without a command it can only be attached to. The placeholders are `{port}` (a free port on
	// loopback), `{port2}` (another), `{repo}` and `{revision}` (the checkpoint's, else the model's), `{path}` (a
	// local checkpoint), `{format}` (the precision's format, else its name), `{assay}` (this program), `{member}`
	// (its name in a deployment) and `{host}` (the address to listen on). On a job of several nodes, 127.0.0.1 here and in
	// `env` stands for `{host}`.
	command?: [string, ...string]
	// Variables of a launched server, with the same placeholders.
	env: [string]: string
	routes: {
		// Takes chat requests.
		chat: *"/v1/chat/completions" | string
		// Takes plain completions.
		completions: *"/v1/completions" | string
		// Takes requests of OpenAI's Responses API. Without it, that `api` is refused, and so with the next two.
		responses?: string
		// Takes requests of Anthropic's Messages API.
		messages?: string
		// Takes requests for embeddings.
		embeddings?: string
		// Lists the models.
		models: *"/v1/models" | string
		// Answers 200 once the server can work, and generates nothing.
		ready: *"/v1/models" | string
	}
	// The name that requests carry, unless the model has `servedAs`. Default: the one that the server lists.
	model?: string
	// How a launched server is given a local checkpoint once it is ready, unless it lists `model` already. Each step
	// POSTs its `body`, or else the file. The placeholders are `{sha256}` (the file's) and `{model}`.
	setup?: {model!: string, steps!: [...{route!: string, body?: {...}}]}
	// It loads the model on the first request, so its facts are read after one.
	lazy: *false | bool
	// How the fidelity stage puts a given answer through it: as a prompt of token ids, with vLLM's `prompt_logprobs` or
	// with `echo` and `logprobs`, or by a llama.cpp grammar of token ids. Without it, the stage decodes greedily.
	forces?: "promptLogprobs" | "echo" | "grammar"
	// The APIs over which it takes a response format with no error, and ignores it. A row with one then gets a caveat.
	ignoresFormatOver?: [..."chat" | "responses" | "messages"]
	// It cuts a prompt that is too long, with no error. A line of its log that matches `log` ends the cell. If
	// that is a setting, `when` says where the server shows it to be on.
	cutsPrompts?: {log?: string, when?: {route!: string, path!: string}}
	// The request field that caps the output of chat and completions.
	capField: *"max_tokens" | string
	// Request fields that make it generate up to the cap, and whether to send them unasked. They are taken to work
	// over chat and completions, and over the APIs in `alsoOver`.
	forceLength?: {body!: {...}, default: *true | bool, alsoOver?: [..."responses" | "messages"]}
	// How to count a text's tokens, for a server that reports no usage: the text is POSTed in `field`, and the count
	// is at `path`.
	tokenize?: {route!: string, field!: string, path!: string, body: {...}}
	cache: {
		// A request field whose value keeps prefix caches apart.
		saltField?: string
		// Request fields that turn reuse off.
		off?: {...}
		// The APIs beside chat and completions whose routes act on `saltField` and `off`.
		alsoOver?: [..."responses" | "messages" | "embeddings"]
		// A route that empties the cache on a POST.
		reset?: string
	}
	// Where the server states each #Fact: at a route's `path`, or else in the first line of a launched server's log
	// that matches `log`, a regular expression whose one group is the value.
	facts: [#Fact]: {route?: string, path?: string, log?: string}
	// Where it names the GGUF file that it loaded, whose header gives the precision.
	gguf?: {route!: string, path!: string}
	// Its Prometheus metrics. Between trials it is left to drain until `queue` and `batch` read zero.
	metrics?: {
		// Serves the metrics.
		route: *"/metrics" | string
		// A gauge of waiting requests.
		queue!: string
		// A gauge of running requests.
		batch?: string
		// A gauge of the share of the KV cache in use, from 0 to 1.
		kv?: string
		// A counter of requests sent back to the queue.
		preemptions?: string
		// A counter of the tokens that speculative decoding drafted.
		drafted?: string
		// A counter of those of them that the model accepted.
		accepted?: string
		// A counter of the requests that have ended.
		requests?: string
		// A counter of the prompt tokens that were looked up in the prefix cache.
		inputTokens?: string
		// A counter of those of them that were found there.
		cachedTokens?: string
		// A counter of the tokens generated.
		outputTokens?: string
		// The label that tells replicas apart. Series that agree in it repeat one figure, as the ranks of a sharded model
		// do, so only the greatest counts. Default: all series add up.
		replicaLabel?: string
		// For gauges that fall behind. `refreshed` says when they catch up, for a caveat, and `idle` is the longest that
		// takes on an idle server, which the drain waits for.
		lag?: {refreshed!: string, idle: *"0s" | #Duration}
		// Gauges that do not lag, and are read instead on a server that has their route.
		live?: {route!: string, queue!: string, batch!: string, kv!: string}
	}
	// What makes it one of a deployment's `roles`. The experiment's own flags and variables override these.
	roles?: {
		// How a router must pass a request from one role to the other. The router's `roles.handoff` must be the same.
		handoff!: string
		// For a server that only prefills.
		prefill: {flags: #Flags, env: [string]: string}
		// For a server that only decodes.
		decode: {flags: #Flags, env: [string]: string}
	}
	// The flags whose values multiply to the fewest cards that it starts on. A replica with a smaller share is refused.
	cardFlags?: [...string]
	// Marks its results as simulated.
	simulated: *false | bool
}

// "precision" is the weights' format. A server that has it in two parts gives "dtype" and
// "quantization", which is a method's name or "none". "kv_cache_dtype" is "auto" for the model's own type.
// "request_limit" is the most tokens that a request may have, where that can be under "context_length".
// "sampling_defaults" is a text with what unset sampling fields become, such as "top_k=20, top_p=0.95".
#Fact: "version" | "model" | "revision" | "precision" | "dtype" | "quantization" | "kv_cache_dtype" |
	"context_length" | "request_limit" | "sampling_defaults"
