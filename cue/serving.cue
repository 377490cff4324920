package experiment

// An entry of `matrix.serving`: how a server is launched or reached.
#Serving: {
	name: #Name
	// A built-in engine, or one that you add to `engines`.
	engine!: string
	// Attach to a running server. Without it the server is launched, and stopped however assay ends.
	url?: string
	// Replaces the engine's command. Only `flags` are appended, and `{port}` must be in it, or in a flag, `wrap` or
	// `env`. All four may hold the placeholders of an engine's command.
	command?: [string, ...string]
	// Goes before the command, as `docker run IMAGE` or `numactl` does.
	wrap?: [string, ...string]
	// Appended to the command.
	flags: #Flags
	// Variables of a launched server. They override the engine's.
	env: [string]: string
	// The limit on each of: becoming ready, importing a checkpoint, and loading on the first request.
	startTimeout: *"10m" | #Duration
	// The protocol, and so the engine's route that requests go to. "messages" is Anthropic's, and the others OpenAI's.
	api: *"chat" | "completions" | "responses" | "messages" | "embeddings"
	// The name of the variable that holds the key, which is sent as a bearer token. Over "messages" it is also sent as
	// `x-api-key`.
	apiKeyEnv?: string
	// For each header, the name of the variable that holds its value.
	headersEnv: [string]: string
	// A header that carries one value for each play of a session or conversation, for a router that keeps affinity.
	sessionHeader?: =~"^[A-Za-z0-9_-]+$"
	tls?: {
		// The authorities to trust in place of the system's, as PEM.
		caFile?: string
		// A client certificate, as PEM.
		certFile?: string
		// Its unencrypted key. Default: the one in `certFile`.
		keyFile?: string
		// The name that the server's certificate must have. Default: the URL's host.
		serverName?: string
		// Accept any certificate. Adds a caveat.
		skipVerify: *false | bool
	}
	// The request field that caps the output. Default: the engine's for chat and completions, and otherwise the API's.
	capField?: =~"^[A-Za-z_][A-Za-z0-9_]*$"
	// Make replies run to the cap. Default: the engine's, which is off for "openai". It is refused for an engine that
	// cannot do so over this `api`.
	forceLength?: bool
	// Finish reasons that mean a complete reply on this server, beside the usual ones. A reply with any other fails.
	normalFinish?: [...string & !=""]
	// Extra request fields.
	body: {...}

	// Launch this many servers side by side, each on an even share of the hardware's cards. Without a `router`, each new
	// session goes to the one with the fewest open requests, and stays there. A deployment may have 64 servers.
	replicas?: #Count
	// In place of `replicas`: servers that only prefill, and servers that only decode. It needs a `router`.
	roles?: {prefill!: #Role, decode!: #Role}
	// A router in front of the servers.
	router?: #RouterChoice
	// Where `url` is a router: the servers behind it. Facts and readings are taken from these, and no load is sent to them directly.
	replicaUrls?: [string, ...string]
}

// One of a serving entry's `roles`.
#Role: {
	// How many servers have the role.
	replicas: *1 | #Count
	// The cards of each. Default: an even share of those that the other role leaves.
	cards?: #Count
	// Passed after the serving entry's.
	flags: #Flags
	// They override the serving entry's.
	env: [string]: string
}
