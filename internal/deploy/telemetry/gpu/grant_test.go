package gpu

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// rack has a card for each letter: an H100, an A100 or a small T400. A capital is busy, and "m" is a partitioned H100.
func rack(letters string) Machine {
	var m Machine
	for i, letter := range letters {
		card := machine(make([][]int32, i+1)...)[i]
		kind := strings.ToLower(string(letter))
		card.Name = map[string]string{"h": "H100", "m": "H100", "a": "A100", "t": "T400"}[kind]
		card.Values[MemoryTotal] = map[string]float64{"h": 80, "m": 80, "a": 40, "t": 4}[kind] * (1 << 30)
		if card.Partitioned = kind == "m"; kind != string(letter) {
			card.PIDs = []int32{99}
		}
		m.Cards = append(m.Cards, card)
	}
	return m
}

func TestGive(t *testing.T) {
	const bus = " CUDA_DEVICE_ORDER=PCI_BUS_ID"
	for _, c := range []struct {
		name, rack string
		need       Need
		want       string
	}{
		{"the idle ones", "HhHh", Need{Count: 2}, "=1,3" + bus},
		{"the earlier one, though busy", "Hh", Need{Count: 1, Earlier: []string{"GPU-00ab"}}, "=0" + bus},
		{"a busy one if it must", "Hh", Need{Count: 2}, "=0,1" + bus},
		{"the declared kind", "hAa", Need{Accelerator: "A100", Count: 1}, "=2" + bus},
		{"never the display's card", "tH", Need{Count: 1}, "=1" + bus},
		{"one kind", "haa", Need{Count: 2}, "=1,2" + bus},
		{"within the pool", "hhHh", Need{Count: 1, Pool: new("2, 3")}, "=3" + bus},
		{"a pool of UUIDs", "tha", Need{Count: 1, Pool: new("GPU-2,GPU-00ab")}, "=2" + bus},
		{"a pool ends at a wrong entry", "Hhh", Need{Count: 1, Pool: new("0,9,1")}, "=0" + bus},
		{"unlike cards in CUDA's order", "tha", Need{Count: 1, Pool: new("0,1")}, "=0"},
		{"unlike cards in bus order", "tha", Need{Count: 1, Pool: new("0,1"), Order: BusOrder}, "=1" + bus},
		{"parts of a card", "m", Need{Count: 1, Pool: new("MIG-a,MIG-b")}, "=MIG-a"},
		{"beside a partitioned card", "mh", Need{Count: 1}, "=GPU-10ab"},
		{"numbered otherwise", "Hh", Need{Count: 1, ByUUID: true}, "=GPU-10ab"},
		{"kept on the CPU", "hh", Need{Count: 1, Pool: new("")}, "="},
		{"no driver", "", Need{Accelerator: "MI300X", Count: 4}, ""},
		{"no driver, but a pool", "", Need{Count: 2, Pool: new("4,5,6")}, "=4,5"},
		{"pinned", "hh", Need{Count: 1, Pool: new("GPU-1"), Pinned: new("1")}, ""},

		{"too few", "hat", Need{Accelerator: "H100", Count: 2}, "is 2 × H100, but this machine has 1 × H100, 1 × A100, 1 × T400;"},
		{"too few in the pool", "hh", Need{Count: 2, Pool: new("1")}, "is 2 cards, but CUDA_VISIBLE_DEVICES=1 leaves 1 × H100;"},
		{"an empty pool", "hh", Need{Accelerator: "H100", Count: 1, Pool: new("-1")}, "leaves no card;"},
		{"too few with no driver", "", Need{Count: 2, Pool: new("0")}, "leaves 1 card;"},
		{"pinned outside the pool", "hh", Need{Count: 1, Pool: new("1"), Pinned: new("0")}, `given only "1"`},
		{"pinned outside it, with no driver", "", Need{Count: 1, Pool: new("10"), Pinned: new("1")}, `given only "10"`},
		{"pinned to no card", "hh", Need{Count: 1, Pinned: new("2")}, "this machine has 2 × H100"},
	} {
		given, err := rack(c.rack).Give(c.need)
		got := strings.TrimPrefix(strings.Join(given.Env, " "), VisibleVariable)
		if err == nil && got != c.want || err != nil && (len(c.want) < 10 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q (%v), want %q", c.name, got, err, c.want)
		}
	}
}

func TestAnUnreadCardUnsettlesTheNumbers(t *testing.T) {
	m := Machine{Cards: rack("hh").Cards[1:], Incomplete: true}
	if given, err := m.Give(Need{Count: 1}); err != nil || strings.Join(given.Env, " ") != "CUDA_VISIBLE_DEVICES=GPU-10ab" {
		t.Errorf("got %v, %v", given.Env, err)
	}
}

func TestAServerGetsExactlyItsCountFromThePool(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := rack(rapid.StringMatching(`[hHaAt]{1,8}`).Draw(t, "rack"))
		pool := rapid.Permutation(m.Cards).Draw(t, "order")[:rapid.IntRange(1, len(m.Cards)).Draw(t, "pool")]
		need := Need{Accelerator: "H100", Count: rapid.IntRange(1, 4).Draw(t, "count"), Order: BusOrder, ByUUID: rapid.Bool().Draw(t, "byUUID")}
		var numbers []string
		for _, card := range pool {
			numbers = append(numbers, strconv.Itoa(card.Index))
		}
		need.Pool = new(strings.Join(numbers, ","))
		given, err := m.Give(need)
		if enough := countOfKind(pool, Card{Name: "H100"}) >= need.Count; enough != (err == nil) {
			t.Fatalf("enough: %v, but the error is %v", enough, err)
		} else if !enough {
			return
		}
		seen, _ := m.resolve(strings.TrimPrefix(given.Env[0], VisibleVariable+"="), BusOrder)
		if len(seen) != need.Count {
			t.Fatalf("%v leaves %d cards", given.Env, len(seen))
		}
		for _, card := range seen {
			if !hasCard(pool, card) || !hasCard(given.Cards, card) || card.Name != "H100" {
				t.Fatalf("%v leaves %+v", given.Env, card)
			}
		}
	})
}

func TestNamed(t *testing.T) {
	const silent = -1
	for line, want := range map[string]int{
		"numactl -N 0": silent, "docker run --gpus all img": silent, "podman run --device nvidia.com/gpu=all img": silent,
		"docker run -e NVIDIA_VISIBLE_DEVICES=all img": silent, "docker run --gpus all,capabilities=utility img": silent,
		`docker run --gpus "device=0,2" img`: 2, "docker run --gpus=device=GPU-3a img": 1, "docker run --gpus 4 img": 4,
		"podman run --device nvidia.com/gpu=0 --device=nvidia.com/gpu=1 img": 2, "docker run --env=NVIDIA_VISIBLE_DEVICES=none img": 0,
		"docker run -e CUDA_VISIBLE_DEVICES=1 --gpus 4 img": 1, "env CUDA_VISIBLE_DEVICES=1,2,3": 3,
	} {
		if got, picks := Named(strings.Fields(line)); picks != (want != silent) || picks && got != want {
			t.Errorf("%s: %d cards (picks: %v), want %d", line, got, picks, want)
		}
	}
}

func FuzzEntries(f *testing.F) {
	f.Add("0, GPU-1,MIG-2,-1,3")
	f.Fuzz(func(t *testing.T, value string) {
		Named([]string{"--gpus", value})
		if list := strings.Join(Entries(value), ","); strings.Join(Entries(list), ",") != list {
			t.Errorf("%q does not read back", list)
		}
	})
}

func TestADriverThatListsNoCardHasNoneToGive(t *testing.T) {
	if _, err := (Machine{Driver: true}).Give(Need{Accelerator: "H100", Count: 1}); err == nil || !strings.Contains(err.Error(), "has no card") {
		t.Errorf("got %v", err)
	}
	if _, err := (Machine{Driver: true}).Give(Need{Count: 1}); err != nil {
		t.Errorf("a server that needs no card: %v", err)
	}
}
