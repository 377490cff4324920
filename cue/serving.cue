package experiment

#Serving: {
	name:    #Name
	engine!: string
	url?:    string // attach to a running server; without it the server is launched
	command?: [string, ...string] // replaces the engine's command: "{port}" is filled in, and only flags are appended
	// Goes before the command, and is filled in like it. `docker run` and `podman run` get a name, the
	// host's network and env, and their container is removed; `apptainer exec` gets env.
	wrap?: [string, ...string]
	flags: #Flags
	env: [string]: string
	startTimeout: *"10m" | #Duration // how long a launched server may take to become ready
	api:          *"chat" | "completions"
	apiKeyEnv?:   string // the name of a variable, never the key
	headersEnv: [string]: string // for each header, the name of the variable that holds its value
	tls?: {
		caFile?:     string // PEM; the authorities to trust, in place of the system's
		certFile?:   string // PEM; our own certificate
		keyFile?:    string // its key; default: in certFile
		serverName?: string // the name that the server's certificate must have; default: the url's host
		skipVerify:  *false | bool // accept any certificate; the run gets a caveat
	}
	capField?:    =~"^[A-Za-z_][A-Za-z0-9_]*$" // the request field that caps the output; default: the engine's
	forceLength?: bool                         // default: the engine's
	body: {...} // extra request fields
}
