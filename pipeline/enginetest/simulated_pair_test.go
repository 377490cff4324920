package enginetest

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"assay/internal/sim"
	"assay/internal/spec"
)

func simulated(t *testing.T, role string, flags ...string) spec.Backend {
	t.Helper()
	var cfg sim.Config
	set := pflag.NewFlagSet("sim", pflag.PanicOnError)
	cfg.Flags(set)
	_ = set.Parse(append(flags, "--startup=0", "--role="+role))
	handler, err := sim.Handler(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return spec.Backend{Role: role, URL: server.URL}
}

// The decode server would take ten minutes to compute the prompt itself, and it keeps no cache from which to report a hit.
func TestRealVLLMRouterFrontsASimulatedPair(t *testing.T) {
	needRouters(t)
	router, _ := startRouter(t, `engine: "sim", roles: {prefill: {}, decode: {}}, router: name: "vllm-router"`,
		simulated(t, spec.Prefill), simulated(t, spec.Decode, "--prefill-cost=100ms", "--no-prefix-cache"))
	for _, want := range []string{"[6003,3,0]", "[6003,3,6000]"} {
		reply, err := router.Post(t.Context(), "/v1/chat/completions",
			object{"model": "sim", "max_tokens": 3, "messages": []object{{"role": "user", "content": strings.Repeat("word ", 6000)}}})
		if got := gjson.GetBytes(reply, "usage.[prompt_tokens,completion_tokens,prompt_tokens_details.cached_tokens]").Raw; got != want {
			t.Errorf("usage %s (%v), want %s", got, err, want)
		}
	}
}
