package telemetry

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func metered(t *testing.T, script string) (dir string, readings []Reading, err error) {
	dir = t.TempDir()
	meter := Command{Args: []string{"sh", "-c", script}, Dir: dir, Redact: strings.NewReplacer("hunter2", "***").Replace}
	collect, from := meter.Begin(t.Context()), time.Now()
	// The trial has no length, since a busy machine could put any gap between two readings.
	readings, err = collect(t.Context(), from, from)
	return dir, readings, err
}

func TestCommand(t *testing.T) {
	for script, problem := range map[string]string{
		`printf 2000`: "",
		`echo connecting to port 502 >&2; echo 2 kW`: "",
		`echo 17; exit 3`:                                     "sh exited with status 3",
		`echo bad password hunter2`:                           `printed no watts (it said "bad password ***")`,
		`printf '1000\n1000\n'`:                               "printed 2 readings and ended; add up",
		`echo 1000; sleep 0.05; echo 1000`:                    "printed 2 readings and ended; add up",
		`while :; do printf '1000\n1000\n'; sleep 0.05; done`: "several readings at one time; add up",
		`echo 1.9`: "at most 1.9, which could be watts or kilowatts",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			_, readings, err := metered(t, script)
			if problem == "" && (err != nil || readings[0].Value != 2000) || problem != "" && (readings != nil || !strings.Contains(err.Error(), problem)) {
				t.Errorf("got %v, %v", readings, err)
			}
		})
	}
}

func TestAStreamingCommandIsStopped(t *testing.T) {
	dir, readings, err := metered(t, `echo $$ >pid; while :; do echo 2000; sleep 0.05; done`)
	if err != nil || readings[0].Value != 2000 {
		t.Fatalf("got %v, %v", readings, err)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("the meter %q still runs", text)
	}
}
