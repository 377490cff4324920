package spec

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func split(prefill, decode Role, cards, nodes int) *Cell {
	c := &Cell{Engine: &Engine{}, Router: &Router{}, Serving: Serving{Roles: map[string]Role{Prefill: prefill, Decode: decode}}}
	c.Hardware = Hardware{Name: "h", Accelerator: "H100", Count: int64(cards), Slurm: map[string]any{"nodes": nodes}}
	return c
}

func TestServersShareTheHardware(t *testing.T) {
	for _, c := range []struct {
		cell *Cell
		want string
	}{
		{split(Role{Replicas: 1}, Role{Replicas: 3}, 8, 1), "prefill-1 2@0, decode-1 2@0, decode-2 2@0, decode-3 2@0"},
		{split(Role{Replicas: 2, Cards: 1}, Role{Replicas: 1}, 8, 1), "prefill-1 1@0, prefill-2 1@0, decode-1 6@0"},
		// In their own order, the two small ones would leave no room for a large one.
		{split(Role{Replicas: 2, Cards: 2}, Role{Replicas: 2}, 16, 2), "prefill-1 2@0, prefill-2 2@1, decode-1 6@0, decode-2 6@1"},
		{split(Role{Replicas: 1}, Role{Replicas: 2}, 8, 1), "3 servers cannot share 8 cards"},
		{split(Role{Replicas: 1, Cards: 8}, Role{Replicas: 1}, 8, 1), "1 server cannot share 0 cards"},
		{split(Role{Replicas: 1, Cards: 2}, Role{Replicas: 1, Cards: 4}, 8, 1), "the roles take 6 cards"},
		{split(Role{Replicas: 1, Cards: 4}, Role{Replicas: 1}, 16, 2), "decode-1 takes 12 cards, which no node"},
		{split(Role{Replicas: 1}, Role{Replicas: 2}, 3, 2), "cannot be on 2 like nodes"},
		{split(Role{Replicas: 1}, Role{Replicas: 1}, 6, 3), "2 servers cannot use the 3 nodes"},
	} {
		servers, err := c.cell.Servers()
		var placed []string
		for _, s := range servers {
			placed = append(placed, fmt.Sprintf("%s %d@%d", s.Name, s.Cards, s.Node))
		}
		if got := strings.Join(placed, ", "); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %s (%v), want %s", got, err, c.want)
		}
	}
}

func TestEveryCardOfEveryNodeHasOneServer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		role := rapid.Custom(func(t *rapid.T) Role {
			return Role{Replicas: rapid.IntRange(1, 4).Draw(t, "replicas"), Cards: rapid.IntRange(0, 4).Draw(t, "cards")}
		})
		nodes, each := rapid.IntRange(1, 3).Draw(t, "nodes"), rapid.SampledFrom([]int{2, 4, 8}).Draw(t, "each")
		servers, err := split(role.Draw(t, "prefill"), role.Draw(t, "decode"), nodes*each, nodes).Servers()
		taken := make([]int, nodes)
		for _, s := range servers {
			if taken[max(0, s.Node)] += s.Cards; s.Cards < 1 {
				t.Fatalf("%s has no card", s.Name)
			}
		}
		for _, n := range taken {
			if err == nil && n != each {
				t.Fatalf("nodes of %d cards have %v taken", each, taken)
			}
		}
	})
}

func TestAnOwnRouterIsGivenTheURLs(t *testing.T) {
	c := split(Role{Replicas: 1}, Role{Replicas: 2}, 3, 1)
	c.Flags = Flags{"--of-the-servers": true}
	c.Serving.Router = &RouterChoice{Command: []string{"r", "--p={prefill}", "--d={decode}"}, Settings: Settings{Flags{"--all": "{replicas}"}, map[string]string{"D": "{decode}"}}}
	command, env := c.RouterFor([]Backend{{Prefill, "a", 1}, {Decode, "b", 2}, {Decode, "c", 3}}).Launch()
	if got := fmt.Sprintf("%q %q", command, env); got != `["r" "--p=a" "--d=b,c" "--all" "a" "b" "c"] ["D=b,c"]` {
		t.Error(got)
	}
}
