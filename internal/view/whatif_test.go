package view

import (
	"testing"

	"assay/internal/result"
)

func TestABreakEvenPriceIsRoundedAwayFromThePresentOne(t *testing.T) {
	for _, c := range []struct{ price, above, below float64 }{
		{1.23456, 1.235, 1.234}, {3.0000002, 3, 3}, {2.9999998, 3, 3}, {123456, 123500, 123400}, {0.00099999, 0.001, 0.0009999}, {0, 0, 0},
	} {
		above, below := beyond(result.WinnerChange{PerHour: c.price, Direction: "above"}), beyond(result.WinnerChange{PerHour: c.price, Direction: "below"})
		if above != c.above || below != c.below {
			t.Errorf("%v is said as above %v and below %v, want %v and %v", c.price, above, below, c.above, c.below)
		}
	}
}
