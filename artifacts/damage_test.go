package artifacts

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/internal/row"
)

// twoRuns is a store whose second run is derived from its first, so that it has raw files of its own and inherited ones.
func twoRuns(t *testing.T) (store *Store, older, newer *Run) {
	store = emptyStore(t)
	older = recordSpecimen(t, store)
	t.Cleanup(older.Close)
	var d row.Declaration
	succeed(t, older.Declared(&d))
	w, err := store.create(Info{Experiment: "specimen", Seed: 7, Commit: older.Info.Commit}, &d, nil, older)
	succeed(t, err)
	succeed(t, w.Seal(t.Context()))
	w.Close()
	return store, older, openIn(t, store, latest)
}

// copyOf copies a store, with no links between its files.
func copyOf(t *testing.T, store *Store) *Store {
	copied := emptyStore(t)
	succeed(t, os.CopyFS(copied.location(), os.DirFS(store.location())))
	return copied
}

func forgerIn(t *testing.T, store *Store, run *Run) forger {
	return forger{t, filepath.Join(store.location(), layout.Run(run.Info.Commit, run.Info.RunID))}
}

func wantOnly(t *testing.T, store *Store, whole, damaged *Run) {
	t.Helper()
	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	// The derived run supplies the 484 requests that it inherits.
	wantRows(t, all, "select count(*) from requests where outcome is not null", "[[484]]")
	wantRows(t, all, "select distinct run_id from points", "[["+whole.Info.RunID+"]]")
	if said := fmt.Sprint(all.LeftOut()); !strings.Contains(said, damaged.Info.RunID) || !strings.Contains(said, mendRun) || strings.Contains(said, whole.Info.RunID) {
		t.Errorf("the warning is: %s", said)
	}
}

func TestADamagedRunIsLeftOutWhole(t *testing.T) {
	intact, older, newer := twoRuns(t)
	points, requests := layout.Table("points"), specimenFile("requests", 1, "")
	cut := func(name string) func(forger) { return func(f forger) { f.write(name, f.read(name)[:100]) } }
	for name, harm := range map[string]func(forger){
		"table cut short":      cut(points),
		"table missing":        func(f forger) { f.remove(points) },
		"table of other types": func(f forger) { f.rewrite(points, "select 1 as run_id, [2] as cell") },
		"tables missing":       func(f forger) { succeed(f, os.RemoveAll(f.path(layout.Tables))) },
		"raw file cut short":   cut(requests),
		"raw file missing":     func(f forger) { f.remove(requests) },
		"raw file added":       func(f forger) { f.write(strings.Replace(requests, "000001", "000099", 1), f.read(requests)) },
		"manifest cut short":   cut(bag.Manifest),
		"run.json cut short":   cut(layout.Info),
		"run.json missing":     func(f forger) { f.remove(layout.Info) },
		"run.json wrong types": func(f forger) { f.replace(layout.Info, `"seed": 7`, `"seed": "7"`) },
		"run.json undated":     func(f forger) { f.replace(layout.Info, "started_at", "at") },
		"large file, bad inside": func(f forger) {
			noise := make([]byte, 2*quickToHash)
			_, _ = rand.Read(noise)
			f.write(requests, append(noise, parquetEnd...))
		},
		"large file cut short": func(f forger) { f.write(requests, make([]byte, 2*quickToHash)) },
	} {
		t.Run(name, func(t *testing.T) {
			store := copyOf(t, intact)
			harm(forgerIn(t, store, older))
			wantOnly(t, store, newer, older)
			if got := openIn(t, store, latest).Info.RunID; got != newer.Info.RunID {
				t.Errorf("the latest is %s", got)
			}
		})
	}

	t.Run("what no query reads", func(t *testing.T) {
		store := copyOf(t, intact)
		forgerIn(t, store, older).write(layout.Tables+"/.DS_Store", nil)
		all, err := store.All()
		succeed(t, err)
		defer all.Close()
		succeed(t, all.LeftOut())
	})

	t.Run("no name falls back on another run", func(t *testing.T) {
		store := copyOf(t, intact)
		cut(layout.Info)(forgerIn(t, store, newer))
		wantOnly(t, store, older, newer)
		for _, ref := range []string{latest, older.Info.Commit, older.Info.RunID[:2]} {
			_, err := store.Tolerant(func(error) {}).Open(ref)
			wantError(t, err, "may mean a run that cannot be read")
		}
		openIn(t, store, older.Info.RunID)
	})

	t.Run("folder that cannot be read", func(t *testing.T) {
		if os.Getuid() == 0 {
			t.Skip("root reads any folder")
		}
		store := copyOf(t, intact)
		dir := forgerIn(t, store, older).dir
		succeed(t, os.Chmod(dir, 0))
		defer func() { succeed(t, os.Chmod(dir, 0o755)) }()
		wantOnly(t, store, newer, older)
	})

	t.Run("change log", func(t *testing.T) {
		store := copyOf(t, intact)
		entry, log := Retraction{ID: older.Info.RunID, RunID: newer.Info.RunID, Why: "wrong"}, forger{t, store.location()}
		name, content := entry.file()
		for kept, want := range map[int]string{0: "[[2]]", len(content) - 10: "[[1]]"} {
			log.write(name, content[:kept])
			all, err := store.All()
			succeed(t, err)
			wantRows(t, all, "select count(*) from runs", want)
			wantError(t, all.LeftOut(), name)
			all.Close()

			_, err = store.Open(latest)
			wantError(t, err, name)
			var warning error
			_, err = store.Tolerant(func(err error) { warning = err }).Open(latest)
			succeed(t, err)
			wantError(t, warning, name)
		}
	})
}
