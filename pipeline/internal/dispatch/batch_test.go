package dispatch

import (
	"testing"

	"assay/internal/spec"
)

func TestCellsThatShareAReplicaShareAServer(t *testing.T) {
	at := func(url string, replicas ...string) *spec.Cell {
		return &spec.Cell{Serving: spec.Serving{URL: url, ReplicaURLs: replicas}}
	}
	routed := at("http://router:1", "http://a:1", "http://b:1")
	for other, want := range map[*spec.Cell]bool{
		at("http://router:2", "http://b:1"): true, at("http://A:1/v1"): true, at("http://router:1"): true,
		at("http://router:2", "http://c:1"): false, at(""): false,
	} {
		if sameServer(routed, other) != want || sameServer(other, routed) != want {
			t.Errorf("%s with %v: want %t", other.Serving.URL, other.Serving.ReplicaURLs, want)
		}
	}
	if sameServer(at(""), at("")) {
		t.Error("two launched servers are taken for one")
	}
}
