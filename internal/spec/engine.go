package spec

// Engine says how to launch and question one kind of server; engines.cue documents each field.
type Engine struct {
	Command []string          `json:"command"`
	Env     map[string]string `json:"env"`
	Routes  Routes            `json:"routes"`
	Model   string            `json:"model"`
	Setup   *struct {
		Model string `json:"model"`
		Steps []struct {
			Route string         `json:"route"`
			Body  map[string]any `json:"body"`
		} `json:"steps"`
	} `json:"setup"`
	Lazy        bool `json:"lazy"`
	CutsPrompts *struct {
		Log  string  `json:"log"`
		When *lookup `json:"when"`
	} `json:"cutsPrompts"`
	CapField    string `json:"capField"`
	ForceLength *struct {
		Body     map[string]any `json:"body"`
		Default  bool           `json:"default"`
		AlsoOver []string       `json:"alsoOver,omitempty"`
	} `json:"forceLength"`
	Tokenize *struct {
		lookup
		Field string         `json:"field"`
		Body  map[string]any `json:"body"`
	} `json:"tokenize"`
	Cache struct {
		SaltField string         `json:"saltField"`
		Off       map[string]any `json:"off"`
		Reset     string         `json:"reset"`
		AlsoOver  []string       `json:"alsoOver,omitempty"`
	} `json:"cache"`
	Facts             map[string]FactSource `json:"facts"`
	GGUF              *lookup               `json:"gguf"`
	Metrics           *Metrics              `json:"metrics"`
	Forces            string                `json:"forces,omitempty"`
	IgnoresFormatOver []string              `json:"ignoresFormatOver,omitempty"`
	Roles             *EngineRoles          `json:"roles,omitempty"`
	CardFlags         []string              `json:"cardFlags,omitempty"`
	Simulated         bool                  `json:"simulated"`
}

// Routes are an engine's paths: one for each API, under the API's name, and those that have a method.
type Routes map[string]string

// Models lists the models.
func (r Routes) Models() string { return r["models"] }

// Ready answers once the server can work.
func (r Routes) Ready() string { return r["ready"] }

// Metrics are an engine's Prometheus route and names. A name is empty if the engine has no such metric.
type Metrics struct {
	Route        string    `json:"route"`
	Queue        string    `json:"queue"`
	Batch        string    `json:"batch"`
	KV           string    `json:"kv"`
	Preemptions  string    `json:"preemptions"`
	Drafted      string    `json:"drafted,omitempty"`
	Accepted     string    `json:"accepted,omitempty"`
	Requests     string    `json:"requests,omitempty"`
	InputTokens  string    `json:"inputTokens,omitempty"`
	CachedTokens string    `json:"cachedTokens,omitempty"`
	OutputTokens string    `json:"outputTokens,omitempty"`
	ReplicaLabel string    `json:"replicaLabel"`
	Lag          *GaugeLag `json:"lag"`
	Live         *struct {
		Route string `json:"route"`
		Queue string `json:"queue"`
		Batch string `json:"batch"`
		KV    string `json:"kv"`
	} `json:"live"`
}

// GaugeLag says how far an engine's gauges can be behind.
type GaugeLag struct {
	Refreshed string   `json:"refreshed"`
	Idle      Duration `json:"idle"`
}

type lookup struct {
	Route string `json:"route"`
	Path  string `json:"path"`
}

// FactSource is where a server says one of its facts: at a route, or else in its log.
type FactSource struct {
	lookup
	Log string `json:"log"`
}
