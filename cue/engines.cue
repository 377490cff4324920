package experiment

// How to launch and question one kind of server. A `path` picks a value out of
// a JSON reply, with dots between keys and indexes: "data.0.id" (GJSON's syntax).
// In it, {model} is the name that requests carry.
#Engine: {
	// Filled in: {port}, {assay} (this program), {repo} and {revision} (the checkpoint's, else the
	// model's), {path} (a local checkpoint) and {format} (the precision's format, else its name).
	// An engine with no command can only be attached to.
	command?: [string, ...string]
	env: [string]: string // for a launched server, filled in like the command; the serving entry's env wins
	routes: {
		chat:        *"/v1/chat/completions" | string
		completions: *"/v1/completions" | string
		models:      *"/v1/models" | string
		ready:       *"/v1/models" | string // answers 200 once the server can work, and generates nothing
	}
	model?: string // the name that requests carry; default: what the server lists
	// How a launched server is given a local checkpoint once it is ready, unless it lists `model` already.
	// Each step is a POST, of its body or else of the file. Filled in: {sha256} (the file's) and {model}.
	setup?: {model!: string, steps!: [...{route!: string, body?: {...}}]}
	lazy: *false | bool // it loads the model on the first request, so its facts are read after one
	// It cuts a prompt that is too long, with no error. A line of its log that matches ends the cell.
	cutsPrompts?: {log?: string}
	capField: *"max_tokens" | string
	// Request fields that make the server generate up to the cap, and whether to send them unasked.
	forceLength?: {body!: {...}, default: *true | bool}
	tokenize?: {route!: string, field!: string, path!: string, body: {...}}
	cache: {
		saltField?: string // a request field whose value keeps caches apart
		off?: {...} // request fields that turn reuse off
		reset?: string // a POST here empties the cache
	}
	// What the server says of itself: at a route's path, or else in the first line of a launched
	// server's log that matches a regular expression, whose one group is the value.
	facts: [#Fact]: {route?: string, path?: string, log?: string}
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
}

// "precision" is the weights' format. A server that has it in two parts gives "dtype" and
// "quantization", which is a method's name or "none".
#Fact: "version" | "model" | "revision" | "precision" | "dtype" | "quantization" | "context_length"
