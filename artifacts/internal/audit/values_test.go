package audit

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestDoublesAgreeToNineDigits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(1e-6, 1e12).Draw(t, "x")
		if !sameValue(x, x*(1+1e-10)) || sameValue(x, x*(1+1e-8)) {
			t.Fatal("the tolerance is not 1e-9")
		}
		for _, other := range []any{nil, math.NaN(), math.Inf(1), -x} {
			if sameValue(x, other) || sameValue(other, x) || !sameValue(other, other) {
				t.Fatalf("wrong about %v", other)
			}
		}
	})
}
