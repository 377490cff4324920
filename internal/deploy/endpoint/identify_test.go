package endpoint

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestIdentify(t *testing.T) {
	for _, c := range []struct {
		owner  string
		routes map[string]string
		want   Identity
	}{
		{"vllm", map[string]string{"/version": `{"version": "0.16.0"}`}, Identity{Engine: "vllm", Version: "0.16.0", Repo: "org/root"}},
		{"me", map[string]string{"/metrics": "# HELP\nvllm:num_requests_running 0\n"}, Identity{Engine: "vllm", Repo: "org/root"}},
		{"me", map[string]string{"/props": `{"default_generation_settings": {}, "build_info": "b9222"}`}, Identity{Engine: "llamacpp", Version: "b9222"}},
		{"sglang", map[string]string{"/server_info": `{"version": "0.5.9", "model_path": "org/m", "revision": null}`}, Identity{Engine: "sglang", Version: "0.5.9", Repo: "org/m"}},
		{"org/m", map[string]string{"/info": `{"max_total_tokens": 9, "model_id": "org/m", "model_sha": "abc"}`}, Identity{Engine: "tgi", Repo: "org/m", Revision: "abc"}},
		{"library", map[string]string{"/api/version": `{"version": "0.17.0"}`}, Identity{Engine: "ollama", Version: "0.17.0"}},
		{"tensorrt_llm", map[string]string{"/version": `{"version": "1.2.0"}`}, Identity{Engine: "trtllm", Version: "1.2.0"}},
		// A route that many programs have shows nothing.
		{"openai", map[string]string{"/version": `{"version": "1"}`, "/info": `{"version": "1"}`, "/props": "<html>"}, Identity{}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c.routes[r.URL.Path] == "" {
				w.WriteHeader(http.StatusNotFound)
			}
			fmt.Fprint(w, c.routes[r.URL.Path])
		}))
		e, _ := New(server.URL+"/v1", nil, nil)
		list := fmt.Appendf(nil, `{"data": [{"id": "other", "owned_by": "llamacpp"}, {"id": "m", "owned_by": %q, "root": "org/root"}]}`, c.owner)
		if got := e.Identify(t.Context(), list, "m"); got != c.want {
			t.Errorf("%s with %v is %+v, want %+v", c.owner, c.routes, got, c.want)
		}
		server.Close()
	}
}
