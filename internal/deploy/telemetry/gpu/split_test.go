package gpu

import (
	"fmt"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		name, rack string
		need       Need
		want       string
	}{
		{"the idle ones", "hHhh", Need{}, "0 PCI_BUS_ID [0]; 2,3 PCI_BUS_ID [2 3]"},
		{"the experiment's own, in its order", "hhhh", Need{Pinned: new("3,0,1")}, "3 [3]; 0,1 [0 1]"},
		{"a pool with no driver", "", Need{Pool: new("4,5,6,7")}, "4 []; 5,6 []"},
		{"nothing to go by", "", Need{}, "0 []; 1,2 []"},
	} {
		c.need.Count = 3
		all, err := rack(c.rack).Give(c.need)
		shares, splitErr := all.Split(c.need, []int{1, 2})
		var said []string
		for _, share := range shares {
			indexes := []int{}
			for _, card := range share.Cards {
				indexes = append(indexes, card.Index)
			}
			said = append(said, fmt.Sprint(strings.Join(share.Env, " "), " ", indexes))
		}
		if got := strings.NewReplacer(VisibleVariable+"=", "", OrderVariable+"=", "").Replace(strings.Join(said, "; ")); got != c.want {
			t.Errorf("%s: got %s (%v, %v), want %s", c.name, got, err, splitErr, c.want)
		}
	}
}
