package artifacts

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/row"
)

// filed is a run that has only been declared. It looks sealed unless it is to be unfinished.
type filed struct {
	Info
	cells                 int
	unfinished, retracted bool
	// derived makes the run before it its parent.
	derived bool
}

func file(t *testing.T, store *Store, runs ...filed) (ids []string) {
	for _, f := range runs {
		if f.Commit == "" {
			f.Commit = specimenCommit
		}
		if f.derived {
			f.Parent = ids[len(ids)-1]
		}
		w, err := store.create(f.Info, &row.Declaration{Cells: specimenDeclaration().Cells[:max(1, f.cells)], WorkloadRows: row.StreamOf[row.WorkloadRow](nil)}, nil, nil)
		succeed(t, err)
		if w.Close(); !f.unfinished {
			succeed(t, storage.PutBytes(w.files, "tagmanifest-sha256.txt", storage.ReadOnly, nil))
		}
		if f.retracted {
			succeed(t, store.logChange(Retraction{ID: w.Info.RunID, RunID: w.Info.RunID, At: w.Info.StartedAt, Why: "wrong"}))
		}
		ids = append(ids, w.Info.RunID)
	}
	return ids
}

func TestTheRunThatStandsForACommit(t *testing.T) {
	clean, dirty := filed{}, filed{Info: Info{Dirty: true}}
	elsewhere := filed{Info: Info{Commit: strings.Repeat("f", 40)}}
	whatIf := filed{Info: Info{Dirty: true}, derived: true}
	tagged := Info{Tags: []string{"price=1"}}
	stages := func(names ...string) filed { return filed{Info: Info{Stages: names}} }
	for name, c := range map[string]struct {
		runs []filed
		want int
	}{
		"the newest of equals":           {[]filed{clean, clean}, 1},
		"not a what-if":                  {[]filed{clean, whatIf}, 0},
		"nor one that was extended":      {[]filed{clean, whatIf, whatIf}, 0},
		"nor one by a tag":               {[]filed{clean, {Info: tagged, derived: true}}, 0},
		"nor one by another file":        {[]filed{clean, {Info: Info{Sources: []Source{{Role: "experiment", SHA256: "1"}}}, derived: true}}, 0},
		"a run with what was added":      {[]filed{clean, {derived: true}, {Info: Info{Sources: []Source{{Role: "scores"}}}, derived: true}}, 2},
		"but only once that is finished": {[]filed{clean, {derived: true, unfinished: true}}, 0},
		"clean before dirty":             {[]filed{clean, dirty}, 0},
		"measured before derived":        {[]filed{clean, elsewhere, {derived: true}}, 0},
		"a committed what-if":            {[]filed{elsewhere, {derived: true}, dirty}, 1},
		"unfinished before dirty":        {[]filed{{unfinished: true}, dirty}, 0},
		"dirty before a what-if":         {[]filed{dirty, elsewhere, whatIf}, 0},
		"measured before imported":       {[]filed{clean, stages("import")}, 0},
		"retracted last":                 {[]filed{dirty, {retracted: true}}, 0},
		"no tags before tags":            {[]filed{clean, {Info: tagged}}, 0},
		"all cells before some":          {[]filed{{cells: 2}, clean}, 0},
		"all stages before some":         {[]filed{stages("noise", "sweep"), stages("noise")}, 0},
		"the newest with other stages":   {[]filed{stages("noise", "sweep"), stages("cold")}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			store, err := NewStore("memory://" + t.TempDir())
			succeed(t, err)
			ids := file(t, store, c.runs...)
			if got := slices.Index(ids, openIn(t, store, specimenCommit[:9]).Info.RunID); got != c.want {
				t.Errorf("it is run %d, want %d", got, c.want)
			}
		})
	}
}

func TestGitsNamesFindRuns(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	store := emptyStore(t)
	t.Chdir(t.TempDir())
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git init -q -b main; for i in 1 2 3; do git commit -q --allow-empty -m $i; done
		git tag v1.0 HEAD~; git branch fix/it HEAD~; git branch 0 HEAD~; mkdir main; git rev-parse HEAD~ HEAD`)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	out, err := cmd.Output()
	succeed(t, err)
	commits := strings.Fields(string(out))
	ids := file(t, store, filed{Info: Info{Commit: commits[0]}}, filed{Info: Info{Commit: commits[1], Experiment: "one"}},
		filed{Info: Info{Commit: commits[1], Experiment: "two"}}, filed{Info: Info{Commit: layout.NoCommit}})
	for name, want := range map[string]int{"HEAD~1": 0, "v1.0": 0, "fix/it": 0, "0": 0, "HEAD": 2, "main": 2, "no-commit": 3, ids[1]: 1} {
		if got := slices.Index(ids, openIn(t, store, name).Info.RunID); got != want {
			t.Errorf("%s is run %d, want %d", name, got, want)
		}
	}
	if both := store.OfCommit("HEAD"); len(both) != 2 || both[1].Info.RunID != ids[1] || store.OfCommit(ids[1]) != nil {
		t.Errorf("HEAD has the runs %v", both)
	}
	for name, want := range map[string]string{"HEAD~2": "which has no run in", "HEAD~3": "no such parent", "v2.0": "nor a branch or tag", "nope": "no run or commit"} {
		_, err := store.Open(name)
		wantError(t, err, want)
	}
}
