package spec

// Engine says how to launch and question one kind of server; engines.cue documents each field.
type Engine struct {
	Command []string          `json:"command"`
	Env     map[string]string `json:"env"`
	Routes  struct {
		Chat        string `json:"chat"`
		Completions string `json:"completions"`
		Models      string `json:"models"`
		Ready       string `json:"ready"`
	} `json:"routes"`
	Model string `json:"model"`
	Setup *struct {
		Model string `json:"model"`
		Steps []struct {
			Route string         `json:"route"`
			Body  map[string]any `json:"body"`
		} `json:"steps"`
	} `json:"setup"`
	Lazy        bool `json:"lazy"`
	CutsPrompts *struct {
		Log string `json:"log"`
	} `json:"cutsPrompts"`
	CapField    string `json:"capField"`
	ForceLength *struct {
		Body    map[string]any `json:"body"`
		Default bool           `json:"default"`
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
	} `json:"cache"`
	Facts   map[string]source `json:"facts"`
	GGUF    *lookup           `json:"gguf"`
	Metrics *struct {
		Route       string `json:"route"`
		Queue       string `json:"queue"`
		Batch       string `json:"batch"`
		KV          string `json:"kv"`
		Preemptions string `json:"preemptions"`
	} `json:"metrics"`
	Simulated bool `json:"simulated"`
}

type lookup struct {
	Route string `json:"route"`
	Path  string `json:"path"`
}

type source struct {
	lookup
	Log string `json:"log"`
}
