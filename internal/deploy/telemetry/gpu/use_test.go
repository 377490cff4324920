package gpu

import (
	"fmt"
	"slices"
	"testing"
)

// machine has a card for each list of processes, and each process holds 1 GiB.
func machine(pids ...[]int32) []Card {
	var cards []Card
	for i, list := range pids {
		cards = append(cards, Card{Index: i, UUID: fmt.Sprintf("GPU-%d0ab", i), Name: "H100", PIDs: list,
			Values: map[string]float64{MemoryUsed: float64(len(list) << 30)}})
	}
	return cards
}

func indexes(cards []Card) (list []int) {
	for _, c := range cards {
		list = append(list, c.Index)
	}
	return list
}

func TestFind(t *testing.T) {
	server := []int32{10, 11}
	hidden := machine([]int32{}, []int32{})
	hidden[1].Values[MemoryUsed] = 8 << 30
	for _, c := range []struct {
		name, visible string
		before, after []Card
		want, others  []int
		certain       bool
	}{
		{"a stranger starts meanwhile", "0,1", machine(nil, nil), machine([]int32{99}, []int32{11}), []int{1}, []int{0}, true},
		{"shared", "0,1", machine([]int32{99}, nil), machine([]int32{99, 10}, []int32{11}), []int{0, 1}, []int{1, 0}, true},
		{"on the CPU", "0,1", machine([]int32{99}, nil), machine([]int32{99}, nil), nil, nil, false},
		{"the host's numbers", "0,1", machine([]int32{900}, []int32{901}), machine([]int32{900}, []int32{901, 950}), []int{1}, []int{1}, false},
		{"a host's number is also ours", "0,1", machine([]int32{10}, nil), machine([]int32{10}, []int32{950}), []int{1}, []int{0}, false},
		{"a stranger out of sight", "1", machine(nil, nil), machine([]int32{900}, []int32{950}), []int{1}, []int{0}, false},
		{"no process is listed", "0,1", machine([]int32{}, []int32{}), hidden, []int{1}, []int{0}, false},
	} {
		given, _ := Machine{Cards: c.after}.resolve(c.visible, "")
		use := Find(c.before, c.after, &Grant{Cards: given}, server)
		var others []int
		for _, card := range use.Cards {
			others = append(others, use.Others(card, server))
		}
		if got := indexes(use.Cards); !slices.Equal(got, c.want) || !slices.Equal(others, c.others) || use.Certain != c.certain {
			t.Errorf("%s: cards %v with %v others, certain %v", c.name, got, others, use.Certain)
		}
	}
}

func TestARelaunchInAContainerIsNoStranger(t *testing.T) {
	after := machine([]int32{950})
	use := Find(machine(nil), after, &Grant{}, []int32{10})
	if alone, joined := use.Others(machine([]int32{970})[0], nil), use.Others(machine([]int32{970, 980})[0], nil); alone != 0 || joined != 1 {
		t.Errorf("others: %d alone, %d when joined", alone, joined)
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		declared, name string
		want           bool
	}{
		{"H100", "NVIDIA H100 80GB HBM3", true}, {"a100 80gb", "NVIDIA A100-SXM4-80GB", true}, {"A100-SXM", "NVIDIA A100-SXM4-80GB", true},
		{"RTX4090", "NVIDIA GeForce RTX 4090", true}, {"NVIDIA T4", "Tesla T4", true},
		{"A10", "NVIDIA A100-PCIE-40GB", false}, {"L40", "NVIDIA L40S", false}, {"H20", "NVIDIA H200", false},
		{"H200", "NVIDIA GH200 480GB", false}, {"A100 80GB", "NVIDIA A100-PCIE-40GB", false},
	} {
		if Matches(c.declared, c.name) != c.want {
			t.Errorf("%q in %q: want %v", c.declared, c.name, c.want)
		}
	}
}
