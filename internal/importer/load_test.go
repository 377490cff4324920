package importer

import (
	"testing"
)

func readTable(t *testing.T, text string) *Benchmark {
	t.Helper()
	benchmarks, err := Read("csv", write(t, "r.csv", text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return benchmarks[0]
}

func TestAClosedLoopIsHeldAgainstItsTimestamps(t *testing.T) {
	for _, c := range []struct {
		rows            string
		load, unreached float64
		idle            bool
	}{
		{"0,1,\n0,1,\n1,1,\n1,1,\n", 2, 0, false},
		{"0,1,\n0,1,\n1,1,\n1,1,\n", 3, 2, false},
		{"0,1,\n0.1,,timeout\n0.2,1,\n", 3, 0, false},
		{"0,0.1,\n1,0.1,\n2,0.1,\n", 1, 0, false},
		{"0,1,\n1,1,\n3600,1,\n", 1, 0, true},
		{"0,1,\n1,,timeout\n601,1,\n", 1, 0, false},
		{"0,,timeout\n1,1,\n601,1,\n", 1, 0, true},
		{"0,100,\n1,1,\n100,1,\n", 2, 0, false},
		{"0,50,\n52,50,\n", 1, 0, false},
	} {
		b := readTable(t, "start_s,e2e_s,error\n"+c.rows)
		if b.Scenario, b.Load = "concurrent", c.load; b.Unreached() != c.unreached || (b.Idle() != "") != c.idle {
			t.Errorf("%q at %g: unreached %g, idle %q", c.rows, c.load, b.Unreached(), b.Idle())
		}
	}
}
