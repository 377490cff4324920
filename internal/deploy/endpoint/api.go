package endpoint

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A layout is one reading of an address: it gives the path of one of an engine's routes.
type layout func(given, route string) string

// underV1 is where nearly every server has its API, whatever prefix a proxy gives it.
func underV1(given, route string) string { return BasePath(given) + route }

// underBase is for a base that has a version of its own, as "/v1beta/openai" has, or needs none.
func underBase(given, route string) string {
	if rest, inAPI := strings.CutPrefix(route, "/v1/"); inAPI {
		route = "/" + rest
	}
	return BasePath(given) + route
}

// wholeRoute is for an address that itself generates, under any name.
func wholeRoute(generate string) layout {
	return func(given, route string) string {
		if route == generate {
			return given
		}
		return underBase(strings.TrimSuffix(strings.TrimRight(given, "/"), strings.TrimPrefix(generate, "/v1")), route)
	}
}

// BasePath is an address's path without what an engine's routes bring themselves.
func BasePath(path string) string { return strings.TrimSuffix(withoutRoute(path), "/v1") }

func withoutRoute(path string) string {
	path = strings.TrimRight(path, "/")
	// Without the version before it, each of these could be the prefix under which a proxy has a server.
	for _, route := range []string{"/responses", "/messages", "/embeddings"} {
		if strings.HasSuffix(path, "/v1"+route) {
			return strings.TrimSuffix(path, route)
		}
	}
	return strings.TrimSuffix(strings.TrimSuffix(path, "/chat/completions"), "/completions")
}

// URL is the address of a route, with the credentials and the query that the given address had.
func (e *Endpoint) URL(route string) string {
	u := e.address
	path, query, _ := strings.Cut(route, "?")
	u.Path, u.RawPath = e.layout(u.Path, path), ""
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
	return u.String()
}

// FindAPI settles whether "/v1" belongs between the address and the routes that list the models and that generate.
// Only the server can say: one has its API at "/v1/openai", and another at "/v2/abc/openai/v1".
// It generates nothing, and reports false if the server showed the API nowhere.
func (e *Endpoint) FindAPI(ctx context.Context, models, generate string) (found bool) {
	path := strings.TrimRight(e.address.Path, "/")
	base := withoutRoute(path)
	if strings.HasSuffix(base, "/v1") || !strings.HasPrefix(generate, "/v1/") {
		return true
	}
	lists := func(at *Endpoint) bool { return len(at.Models(ctx, models)) > 0 }
	takes := func(at *Endpoint) bool { return at.hasRoute(ctx, generate) }
	usual, own, whole := e.with(underV1), e.with(underBase), e.with(wholeRoute(generate))
	var chosen *Endpoint
	switch {
	case path == "":
		if chosen = first(lists, usual, own); chosen == own && takes(usual) {
			chosen = usual
		}
	case path != base:
		if chosen = first(takes, own, usual); chosen == nil {
			chosen = first(lists, own, usual)
		}
	default:
		listing := slices.DeleteFunc([]*Endpoint{usual, own}, func(at *Endpoint) bool { return !lists(at) })
		if len(listing) != 1 {
			chosen = first(takes, usual, own, whole)
		}
		if chosen == nil && len(listing) > 0 {
			chosen = listing[0]
		}
	}
	if chosen != nil {
		e.layout = chosen.layout
	}
	return chosen != nil
}

func (e *Endpoint) with(l layout) *Endpoint {
	other := *e
	other.layout = l
	return &other
}

func first(passes func(*Endpoint) bool, candidates ...*Endpoint) *Endpoint {
	if i := slices.IndexFunc(candidates, passes); i >= 0 {
		return candidates[i]
	}
	return nil
}

// hasRoute sends a request with no prompt, which a generating route refuses for what it holds.
// Gateways turn away a route that they do not know with any of several other statuses.
func (e *Endpoint) hasRoute(ctx context.Context, route string) bool {
	_, err := e.Post(ctx, route, map[string]any{"messages": []any{}, "max_tokens": 1})
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusTooManyRequests, http.StatusInternalServerError}
	return err == nil || slices.Contains(refusals, Status(err))
}

// Models are the names that a route lists, or nil if it cannot be read.
func (e *Endpoint) Models(ctx context.Context, route string) []string {
	if route == "" {
		return nil
	}
	reply, _ := e.Get(ctx, route)
	return ModelNames(reply)
}

// ModelNames reads a list of models, which most servers put under "data" and some send bare.
func ModelNames(reply []byte) (names []string) {
	if !gjson.ValidBytes(reply) {
		return nil
	}
	for _, id := range gjson.GetBytes(reply, "[data,@this].0.#.id").Array() {
		names = append(names, id.String())
	}
	return names
}
