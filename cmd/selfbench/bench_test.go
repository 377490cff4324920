package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/wire"
)

func TestServerSpeaksBothRoutesAndLeavesOutProbes(t *testing.T) {
	s, err := startServer(timing{ttft: 5 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	for route, name := range map[string]string{"/v1/chat/completions": "chat", "/v1/completions": "completions"} {
		api, err := protocol.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		spoken, err := api.New(protocol.Options{})
		if err != nil {
			t.Fatal(err)
		}
		client, err := wire.NewClient(wire.Config{URL: s.url() + route, Protocol: spoken})
		if err != nil {
			t.Fatal(err)
		}
		for _, tokens := range []int{20, 1} {
			r := client.Send(t.Context(), request.Request{Prompt: "one two three", MaxTokens: tokens}, time.Time{})
			if r.Outcome != request.OK || r.Chunks != tokens || r.OutputTokens.N != tokens || r.InputTokens.N != 3 {
				t.Errorf("%s, %d tokens: %+v", route, tokens, r)
			}
		}
		client.Close()
	}
	if got := s.stop(); len(got.ttfts) != 2 || slices.Min(got.ttfts) < 4.9 {
		t.Errorf("the server saw %+v", got)
	}
}

func TestFloorSendsEveryRequest(t *testing.T) {
	s, err := startServer(timing{})
	if err != nil {
		t.Fatal(err)
	}
	if err := floorMain(strings.Fields(fmt.Sprint("-streams 3 -requests 10 -output 40 ", s.listener.Addr()))); err != nil {
		t.Fatal(err)
	}
	if got := len(s.stop().ttfts); got != 10 {
		t.Errorf("%d requests", got)
	}
}
