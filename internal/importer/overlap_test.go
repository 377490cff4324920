package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCopiedRequestsAreFound(t *testing.T) {
	const header = "start_s,e2e_s,output_tokens\n"
	// Starts are in eighths of a second, which a float holds exactly on any clock.
	rows := func(seed uint64, from, to int, origin float64, format string) string {
		random, text := rand.New(rand.NewPCG(seed, 0)), ""
		for i := range to {
			if line := fmt.Sprintf(format, origin+float64(i)/8, 1+random.Float64(), 10+i); i >= from {
				text += line
			}
		}
		return text
	}
	const fine, coarse, epoch = "%.3f,%.6f,%d\n", "%.3f,%.0f,%d\n", 1746748440
	for _, format := range []string{fine, coarse} {
		_, err := Read("csv", write(t, "r.csv", header+rows(1, 0, 100, 0, format)+rows(1, 0, 30, 0, format)), Options{})
		if err == nil || !strings.Contains(err.Error(), "30 of its 130") {
			t.Errorf("%q: %v", format, err)
		}
	}
	readTable(t, header+strings.Repeat("0.125,1.234,50\n1.359,1.241,50\n", 8))

	for name, c := range map[string]struct {
		a, b string
		want int
	}{
		"a part":                   {rows(1, 0, 100, 0, fine), rows(1, 20, 60, 0, fine), 40},
		"a part on its own clock":  {rows(1, 0, 100, 0, fine), rows(1, 20, 60, 7, fine), 39},
		"a coarse part with dates": {rows(1, 0, 100, epoch, coarse), rows(1, 0, 60, epoch, coarse), 60},
		"a true repeat":            {rows(1, 0, 100, 0, fine), rows(2, 0, 100, 0, fine), 0},
		"a coarse repeat":          {rows(1, 0, 100, 0, coarse), rows(2, 0, 100, 0, coarse), 0},
	} {
		if got := readTable(t, header+c.a).Marks().Shared(readTable(t, header+c.b).Marks()); got != c.want {
			t.Errorf("%s: %d shared, want %d", name, got, c.want)
		}
	}
}
