package view

import "testing"

func TestASavingWithOneEndIsNotSaidToBeTheLeast(t *testing.T) {
	for low, want := range map[float64]string{-0.5: "at best −50 %", 0.5: "at least +50 %"} {
		if got := (Value{Unit: Change, Low: &low}).Range(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
