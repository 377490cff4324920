package endpoint

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// Identity is what a server tells of itself. What it does not tell is "".
type Identity struct {
	// Engine is the name of an entry in the library of engines.
	Engine, Version string
	// Repo and Revision are those of the model that it loaded, where a run will hold the experiment's against them.
	Repo, Revision string
}

// sign is how an engine is known: by the owner that it gives its models, by a value that only its own route has,
// or by the prefix of its metrics. The other fields are paths in that route's reply.
type sign struct {
	engine, owner, route, only, metrics string
	version, repo, revision             string
}

var signs = []sign{
	{engine: "sim", owner: "assay-sim", route: "/info", version: "version", repo: "model", revision: "revision"},
	{engine: "vllm", owner: "vllm", route: "/version", metrics: "vllm:", version: "version"},
	{engine: "llamacpp", owner: "llamacpp", route: "/props", only: "default_generation_settings", metrics: "llamacpp:", version: "build_info"},
	{engine: "sglang", owner: "sglang", route: "/server_info", only: "max_total_num_tokens", metrics: "sglang:", version: "version", repo: "model_path", revision: "revision"},
	{engine: "trtllm", owner: "tensorrt_llm", route: "/version", version: "version"},
	{engine: "tgi", route: "/info", only: "max_total_tokens", metrics: "tgi_", version: "version", repo: "model_id", revision: "model_sha"},
	{engine: "ollama", owner: "library", route: "/api/version", version: "version"},
}

// identifyTimeout is short, since a server that does not tell can be measured all the same.
const identifyTimeout = 2 * time.Second

// Identify finds the engine behind one of the models in a server's list. It generates nothing.
func (e *Endpoint) Identify(ctx context.Context, list []byte, model string) (id Identity) {
	ctx, cancel := context.WithTimeout(ctx, identifyTimeout)
	defer cancel()
	var entry gjson.Result
	for _, listed := range gjson.GetBytes(list, "[data,@this].0").Array() {
		if listed.Get("id").String() == model {
			entry = listed
		}
	}
	replies := map[string][]byte{}
	get := func(route string) []byte {
		if _, asked := replies[route]; !asked {
			replies[route], _ = e.Get(ctx, route)
		}
		return replies[route]
	}
	says := func(s sign, path string) string {
		if value := gjson.GetBytes(get(s.route), path); path != "" && value.Type == gjson.String {
			return value.Str
		}
		return ""
	}
	for _, shows := range []func(sign) bool{
		func(s sign) bool { return s.owner != "" && s.owner == entry.Get("owned_by").Str },
		func(s sign) bool { return s.only != "" && gjson.GetBytes(get(s.route), s.only).Exists() },
		func(s sign) bool { return s.metrics != "" && bytes.Contains(get("/metrics"), []byte("\n"+s.metrics)) },
	} {
		if i := slices.IndexFunc(signs, shows); i >= 0 {
			s := signs[i]
			id = Identity{Engine: s.engine, Version: says(s, s.version), Repo: says(s, s.repo), Revision: says(s, s.revision)}
			break
		}
	}
	if id.Engine == "vllm" {
		id.Repo = entry.Get("root").Str
	}
	return id
}
