package endpoint

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestFindAPI(t *testing.T) {
	const chat, query = "/chat/completions", "?api-version=7&key=a%2Fb"
	for _, c := range []struct{ given, models, generates string }{
		{"", "/v1/models", "/v1" + chat},
		{"/", "", "/v1" + chat},
		{"/v1/", "/v1/models", "/v1" + chat},
		{"/v1" + chat, "", "/v1" + chat},
		{"/v1/completions", "", "/v1" + chat},
		{chat, "/v1/models", "/v1" + chat},
		{"/team", "", "/team/v1" + chat},
		{"/v2/abc/openai", "/v2/abc/openai/v1/models", "/v2/abc/openai/v1" + chat},
		{"/v1/account/groq", "", "/v1/account/groq/v1" + chat},
		{"", "/models", chat},
		{"", "/models", "/v1" + chat},
		{chat, "/v1/models", chat},
		{"/v1beta/openai/", "/v1beta/openai/models", "/v1beta/openai" + chat},
		{"/v1/openai", "/v1/openai/models", "/v1/openai" + chat},
		{"/api/paas/v4", "", "/api/paas/v4" + chat},
		{"/openai/deployments/blue", "", "/openai/deployments/blue" + chat},
		{"/openai/deployments/blue" + chat + "/", "", "/openai/deployments/blue" + chat},
		{"/serving-endpoints/blue/invocations", "", "/serving-endpoints/blue/invocations"},
	} {
		for _, unknown := range []int{http.StatusNotFound, http.StatusForbidden, http.StatusUnauthorized} {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch r.Method + " " + r.RequestURI {
				case "GET " + c.models + query:
					fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
				case "POST " + c.generates + query:
					http.Error(w, "messages is empty", http.StatusBadRequest)
				default:
					w.WriteHeader(unknown)
				}
			}))
			e, err := New(server.URL+c.given+query, nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			e.FindAPI(t.Context(), "/v1/models", "/v1"+chat)
			if got := e.URL("/v1" + chat); got != server.URL+c.generates+query {
				t.Errorf("%+v, where unknown routes answer %d: requests go to %s", c, unknown, got)
			}
			server.Close()
		}
	}
}

func TestModelNames(t *testing.T) {
	for reply, want := range map[string][]string{
		`{"object": "list", "data": [{"id": "a"}, {"id": "b"}]}`: {"a", "b"},
		`[{"id": "a"}, {"id": "b"}]`:                             {"a", "b"},
		`{"error": {"id": "a"}}`:                                 nil,
		`<html>[{"id": "a"}]</html>`:                             nil,
	} {
		if got := ModelNames([]byte(reply)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", reply, got, want)
		}
	}
}

func TestTheWholeRouteOfAnotherAPI(t *testing.T) {
	for _, c := range []struct{ given, route, generates, models string }{
		{"/v1/messages", "/v1/messages", "/v1/messages", "/v1/models"},
		{"/team/v1/embeddings/", "/v1/embeddings", "/team/v1/embeddings", "/team/v1/models"},
		{"/openai/responses", "/v1/responses", "/openai/responses", "/openai/models"},
		{"/embeddings", "/v1/embeddings", "/embeddings/v1/embeddings", "/embeddings/v1/models"},
	} {
		mux := http.NewServeMux()
		mux.HandleFunc("POST "+c.generates, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) })
		server := httptest.NewServer(mux)
		e, err := New(server.URL+c.given, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if e.FindAPI(t.Context(), "/v1/models", c.route); e.URL(c.route) != server.URL+c.generates || e.URL("/v1/models") != server.URL+c.models {
			t.Errorf("%s: requests go to %s, and the list is at %s", c.given, e.URL(c.route), e.URL("/v1/models"))
		}
		server.Close()
	}
}
