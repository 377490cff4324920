package sim

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

// configure parses flags over the defaults.
func configure(flags string) Config {
	var c Config
	set := pflag.NewFlagSet("sim", pflag.PanicOnError)
	c.Flags(set)
	_ = set.Parse(strings.Fields(flags))
	return c
}

func TestValidateNamesTheFlag(t *testing.T) {
	if err := configure("").Validate(); err != nil {
		t.Errorf("defaults: %v", err)
	}
	for _, bad := range strings.Fields(`--host= --port=65536 --model= --revision= --precision=fp7 --max-batch=0
		--max-queue=-1 --context=1 --kv-tokens=15 --prefill-chunk=0 --decoding=beam --steps=0 --block=0
		--speed=0 --speed=NaN --speed=Inf --step-cost=0 --prefill-cost=-1s --sequence-cost=-1s --kv-cost=-1s
		--refine-cost=-1s --startup=-1s --cold-penalty=-1s --sleep-after=-1s --accuracy=95 --drift=NaN
		--adapters=a,a --adapters=sim --adapters=a, --speculate=-1 --acceptance=2 --draft-cost=-1s --adapter-cost=-1s
		--role=router --transfer-cost=-1s --tensor-parallel=0 --serial-share=2`) {
		flag, _, _ := strings.Cut(bad, "=")
		if err := configure(bad).Validate(); err == nil || !strings.HasPrefix(err.Error(), flag+" is") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	if configure("--speculate=1 --decoding=parallel").Validate() == nil {
		t.Error("parallel decoding may speculate")
	}
}

func manual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestManualListsTheFlags(t *testing.T) {
	set := pflag.NewFlagSet("sim", pflag.PanicOnError)
	set.SortFlags = false
	new(Config).Flags(set)
	routers := pflag.NewFlagSet("router", pflag.PanicOnError)
	routers.SortFlags = false
	new(RouterConfig).Flags(routers)
	var want []string
	for _, flags := range []*pflag.FlagSet{set, routers} {
		flags.VisitAll(func(f *pflag.Flag) {
			want = append(want, fmt.Sprintf("| `--%s` | %s | %s |", f.Name, f.DefValue, f.Usage))
		})
	}
	got := regexp.MustCompile("(?m)^\\| `--.*$").FindAllString(manual(t), -1)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-flags +manual:\n%s", diff)
	}
}

func TestManualListsThePrecisions(t *testing.T) {
	rows := strings.Split(manual(t), "\n")
	for name, p := range precisions {
		if !slices.ContainsFunc(rows, func(row string) bool {
			return strings.Contains(row, "`"+name+"`") && strings.HasSuffix(row, fmt.Sprintf("| %v | %v |", p.time, p.skill))
		}) {
			t.Errorf("no row gives %s as %v", name, p)
		}
	}
}
