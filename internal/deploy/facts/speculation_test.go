package facts

import (
	"strings"
	"testing"
)

func TestSpeculationIsToldFromTheFlags(t *testing.T) {
	for args, want := range map[string]string{
		`--port 1 --speculative-config {"method":"ngram"}`: "--speculative-config",
		`--speculative_config.method=ngram`:                "--speculative_config.method",
		`--speculative-algorithm EAGLE3`:                   "--speculative-algorithm",
		`-md small.gguf`:                                   "-md",
		`--spec-default`:                                   "--spec-default",
		`--spec-type none`:                                 "",
		`--spec-type=none --draft-max 8`:                   "",
		`--model speculative-model --special`:              "",
	} {
		if got := speculation(strings.Fields(args)); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
