package enginetest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

// gateway has its API under base, and lets in only requests that carry the query and name the model.
func gateway(t *testing.T, base, query, listing, model string) (url string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.RequestURI {
		case base + "/models" + query:
			fmt.Fprint(w, listing)
		case base + "/chat/completions" + query:
			complete(w, r, "max_tokens", object{"model": model})
		default:
			http.Error(w, "no route for "+r.RequestURI, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func attachedAt(url string) string {
	return fmt.Sprintf("matrix: precision: bf16: {}\nmatrix: serving: s: {engine: \"openai\", url: %q}\nstages: sweep: maxLoad: 1\n", url)
}

func TestBaseWithItsOwnVersionAndAKeyInTheQuery(t *testing.T) {
	const base, query = "/v1beta/openai", "?api-version=7&code=" + serverKey
	r := measure(t, attachedAt(gateway(t, base, query, `{"data": [{"id": "alias"}]}`, "alias")+base+"/"+query), "warm")
	r.want(outcomes, "ok 4")
	r.hides(serverKey)
}

func TestModelsAsABareList(t *testing.T) {
	const listing = `[{"id": "other", "context_length": 16}, {"id": "` + repo + `", "context_length": 4096}]`
	r := measure(t, attachedAt(gateway(t, "/v1", "", listing, repo)), "provision")
	r.wantFacts("bf16/s", "context_length 4096 verified", "model "+repo+" verified")
}

func TestRouterThatListsItsModelAsUnknown(t *testing.T) {
	source := attachedAt(gateway(t, "/v1", "", `{"data": [{"id": "unknown"}]}`, repo))
	measure(t, source, "warm").want(`select contains(error, '"unknown"') and contains(error, 'servedAs') from cells`, "true")
	measure(t, source+fmt.Sprintf("matrix: model: m: servedAs: %q", repo), "warm").want(outcomes, "ok 4")
}
