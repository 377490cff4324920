package traffic

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// The engine acts on its fields over Responses, and drops them over the other two.
func TestAnEnginesFieldsGoOnlyWhereTheyWork(t *testing.T) {
	var engine spec.Engine
	if err := json.Unmarshal([]byte(`{"capField": "max_completion_tokens", "cache": {"saltField": "cache_salt", "alsoOver": ["responses"]},
		"forceLength": {"body": {"ignore_eos": true}, "default": true, "alsoOver": ["responses"]}}`), &engine); err != nil {
		t.Fatal(err)
	}
	for api, want := range map[string]string{
		"chat":       "cache_salt ignore_eos max_completion_tokens messages model stream stream_options",
		"responses":  "cache_salt ignore_eos input max_output_tokens model store stream",
		"messages":   "max_tokens messages model stream 2023-06-01 key",
		"embeddings": "input model",
	} {
		sent := make(chan string, 20)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body map[string]any
			_ = json.NewDecoder(r.Body).Decode(&body)
			sent <- strings.Join(append(slices.Sorted(maps.Keys(body)), r.Header.Get("Anthropic-Version"), r.Header.Get("X-Api-Key")), " ")
			http.Error(w, "unknown field max_tokens, or stream_options", http.StatusBadRequest)
		}))
		defer server.Close()
		client := Client{
			Experiment: &spec.Experiment{}, Cell: &spec.Cell{Engine: &engine, Serving: spec.Serving{API: api, APIKeyEnv: "KEY"}},
			Workload: &workload.Workload{}, Model: "m", Probed: &Probed{},
			Server: Server{URL: server.URL, Header: http.Header{"Authorization": {"Bearer key"}}},
		}
		offer, works := client.Offer(load.Plan{}, workload.Seed{}, nil), strings.Contains(want, "cache_salt")
		if offer.Target.Forced != works || offer.Trial.TakesSalt != works {
			t.Errorf("%s: forced %v, salted %v", api, offer.Target.Forced, offer.Trial.TakesSalt)
		}
		if _, err := client.Probe(t.Context(), "a"); err == nil {
			t.Errorf("%s: a refused probe passed", api)
		}
		if got := strings.TrimSpace(<-sent); got != want {
			t.Errorf("%s sent %s, want %s", api, got, want)
		}
		if conceded := client.Probed.Concessions(); (conceded != "") != (api == "chat") {
			t.Errorf("%s conceded %q", api, conceded)
		}
	}
}
