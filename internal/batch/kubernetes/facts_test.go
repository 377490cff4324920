package kubernetes

import (
	"encoding/json"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"

	"assay/internal/row"
)

func TestARealServerWithNoCardGetsACaveat(t *testing.T) {
	for _, c := range []struct {
		hardware        string
		simulated, want bool
	}{
		{`{"count": 1, "kubernetes": {}}`, false, true},
		{`{"count": 1, "kubernetes": {}}`, true, false},
		{`{"count": 1, "accelerator": "L4", "kubernetes": {}}`, false, false},
	} {
		job := jobOn(c.hardware)
		job.Cell.Engine.Simulated = c.simulated
		text, _ := json.Marshal(podSpec(job, nil))
		t.Setenv(podVariable, "p")
		t.Setenv(noCardVariable, gjson.GetBytes(text, `containers.0.env.#(name=="`+noCardVariable+`").value`).String())
		if facts := (&Cluster{}).Facts(t.Context()); slices.ContainsFunc(facts, func(f row.Fact) bool { return f.Fact == "caveat_no_card" }) != c.want {
			t.Errorf("%+v: the facts are %v", c, facts)
		}
	}
}

func TestALimitOnTheProcessorIsReadFromEitherKindOfControlGroup(t *testing.T) {
	second := func(text string) fstest.MapFS { return fstest.MapFS{"cpu.max": {Data: []byte(text)}} }
	first := func(quota string) fstest.MapFS {
		return fstest.MapFS{"cpu/cpu.cfs_quota_us": {Data: []byte(quota)}, "cpu/cpu.cfs_period_us": {Data: []byte("100000\n")}}
	}
	for want, groups := range map[float64][]fstest.MapFS{
		0:   {{}, second("max 100000\n"), first("-1\n")},
		0.5: {second("50000 100000\n"), first("50000\n")},
	} {
		for i, group := range groups {
			if got := coreLimit(group); got != want {
				t.Errorf("group %d: got %g, want %g", i, got, want)
			}
		}
	}
}
