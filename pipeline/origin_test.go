package pipeline

import (
	"path/filepath"
	"testing"

	"assay/cue"
	"assay/internal/spec"
)

func TestRunsAreKeyedByTheirCommit(t *testing.T) {
	l := newLab(t)
	// No stage is run, so nothing is sent anywhere.
	text := base + attachedTo("s", "http://127.0.0.1:1") + `stages: quality: q: dataset: "q.csv"`
	keyed := func(checkout, want string) {
		t.Helper()
		r := newRunner(spec.Open(must(cue.Load(filepath.Join(l.dir, checkout, "sub", "e.cue")))), only("provision"))
		if err := r.prepare(); err != nil {
			t.Fatal(err)
		}
		w := must(r.create(l.store, nil, nil))
		defer w.Close()
		l.want(w.Run, "select git_commit, dirty, (select list(text) from caveats where kind in ('no_commit', 'uncommitted')) from runs", want)
		if folder := filepath.Base(filepath.Dir(w.Dir())); folder != w.Info.Commit {
			t.Errorf("the run lies under %s", folder)
		}
	}
	l.write("repo/sub/e.cue", text)
	l.write("repo/sub/q.csv", "question,answer\na,b\n")
	keyed("repo", "no-commit true [no commit identifies the inputs: the experiment is not in a git repository]")
	l.git("repo", "init", "-q")
	keyed("repo", "no-commit true [no commit identifies the inputs: the repository has no commit yet]")

	l.git("repo", "add", ".")
	l.git("repo", "commit", "-qm", "first")
	first := l.git("repo", "rev-parse", "HEAD")
	l.git("repo", "commit", "-qm", "second", "--allow-empty")
	second := l.git("repo", "rev-parse", "HEAD")
	l.git("repo", "worktree", "add", "-q", "-b", "other", "../linked", first)
	l.git(".", "clone", "-q", "--depth", "1", "--no-local", "repo", "shallow")
	l.git("repo", "checkout", "-q", "--detach", first)
	l.write("repo/unrelated.txt", "no input of the run")
	keyed("linked", first+" false <nil>")
	keyed("shallow", second+" false <nil>")
	keyed("repo", first+" false <nil>")

	l.write("repo/sub/q.csv", "question,answer\na,c\n")
	keyed("repo", first+" true [inputs differ from the commit: q.csv]")
}
