package words

import (
	"maps"
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for got, want := range map[string]string{
		Figure(1234567): "1,230,000", Figure(0.00012345): "0.000123", Figure(9.996): "10.0", Figure(-123456): "-123,000", Figure(0): "0",
		Millis(999.4): "999 ms", Millis(999.6): "1.00 s", Percent(0.025): "2.5 %", Percent(0.574): "57 %",
		Span(3725 * time.Second): "1h02m", Span(61 * time.Second): "1m01s", Plural(1200, "cell"): "1,200 cells",
		Pause(50 * time.Millisecond): "50ms", Pause(2500 * time.Millisecond): "2.5s", Pause(62 * time.Second): "1m02s",
		Printable("a\x1b[2J\nb"): "a\uFFFD[2J b",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestShortNamesLeaveOutWhatDoesNotVary(t *testing.T) {
	got := ShortNames([]string{"m/f16/a/h/w", "m/q8/a/g/w"})
	if !maps.Equal(got, map[string]string{"m/f16/a/h/w": "f16/h", "m/q8/a/g/w": "q8/g"}) || ShortNames([]string{"m/p/s/h/w"})["m/p/s/h/w"] != "s" {
		t.Error(got)
	}
}
