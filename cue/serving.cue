package experiment

#Serving: {
	name:    #Name
	engine!: string
	url?:    string // attach to a running server; without it the server is launched
	command?: [string, ...string] // replaces the engine's command: "{port}" is filled in, and only flags are appended
	wrap?: [...string] // goes before the command, such as docker run; "{port}" is filled in
	flags: #Flags
	env: [string]: string
	startTimeout: *"10m" | #Duration // how long a launched server may take to become ready
	api:          *"chat" | "completions"
	apiKeyEnv?:   string // the name of a variable, never the key
	forceLength?: bool   // default: the engine's
	body: {...} // extra request fields
}
