package gitinfo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// twoCommits leaves a repository in the current folder, with data/a.txt changed by its second commit.
const twoCommits = `git init -q -b main . && mkdir data && echo old >data/a.txt && git add . && git commit -qm one &&
	printf 'new\nlines\n' >data/a.txt && git commit -qam two`

// sh runs a script with the real git, kept apart from the user's settings and any enclosing repository.
func sh(t *testing.T, dir, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func find(t *testing.T, dir string) *Repo {
	t.Helper()
	r, err := Find(dir)
	if err != nil || r == nil {
		t.Fatalf("Find: %v, %v", r, err)
	}
	return r
}

func TestFindAgreesWithGit(t *testing.T) {
	for name, c := range map[string]struct{ script, dir string }{
		"plain":            {"true", "origin"},
		"sub-folder":       {"mkdir data/.git", "origin/data"},
		"linked folder":    {"ln -s origin/data ../link", "link"},
		"detached":         {"git checkout -q HEAD~", "origin"},
		"packed":           {"git gc -q", "origin"},
		"stale packed ref": {"git pack-refs --all; git commit -q --allow-empty -m three", "origin"},
		"worktree":         {"git worktree add -q -b other ../w HEAD~", "w/data"},
		"packed worktree":  {"git worktree add -q -b other ../w HEAD~; git gc -q", "w"},
		"bare's worktree":  {"git clone -q --bare . ../b; git -C ../b worktree add -q ../w main", "w"},
		"shallow":          {`git clone -q --depth 1 "file://$PWD" ../c`, "c"},
		"shared objects":   {"git clone -q --shared . ../c", "c"},
		"separate git dir": {"git clone -q --separate-git-dir ../g . ../c", "c"},
		"sparse":           {"git sparse-checkout set data", "origin"},
		"partial":          {`git config uploadpack.allowFilter true; git clone -q --filter=blob:none "file://$PWD" ../c`, "c"},
		"negative refspec": {"git remote add origin ../x; git config --add remote.origin.fetch ^refs/heads/wip", "origin"},
		"submodule":        {"git init -q ../top; cd ../top; git -c protocol.file.allow=always submodule -q add ../origin sub", "top/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			sh(t, top, "mkdir origin; cd origin; "+twoCommits+"; "+c.script)
			dir := filepath.Join(top, c.dir)
			r := find(t, dir)
			if got, want := r.Root+"\n"+r.Commit, sh(t, dir, "git rev-parse --show-toplevel HEAD"); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if ok, err := r.Committed(filepath.Join(r.Root, "data", "a.txt")); !ok {
				t.Errorf("a clean file is not committed: %v", err)
			}
		})
	}
}

func TestNoRepositoryAndNoCommit(t *testing.T) {
	dir := t.TempDir()
	if sh(t, dir, "git rev-parse --git-dir 2>/dev/null || true") != "" {
		t.Skip("the temporary folder is inside a repository")
	}
	if r, err := Find(dir); r != nil || err != nil {
		t.Errorf("got %v, %v", r, err)
	}
	sh(t, dir, "git init -q .; echo a >a; git add a; git remote add origin https://me:secret@example.com/r.git")
	r := find(t, dir)
	if ok, err := r.Committed(filepath.Join(dir, "a")); ok || err != nil || r.Commit != "" || r.Remote != "https://example.com/r.git" {
		t.Errorf("got %+v, %v, %v", r, ok, err)
	}
}

func TestUnreadableRepositoryIsAnError(t *testing.T) {
	const extension = twoCommits + "; git config core.repositoryformatversion 1; git config extensions."
	for name, script := range map[string]string{
		"sha256":        "git init -q --object-format=sha256 .; git commit -q --allow-empty -m one",
		"reftable":      extension + "refStorage reftable; echo 'ref: refs/heads/.invalid' >.git/HEAD",
		"unknown":       extension + "future yes",
		"empty ref":     twoCommits + "; git pack-refs --all; : >.git/refs/heads/main",
		"garbled ref":   twoCommits + "; git pack-refs --all; echo oops >.git/refs/heads/main",
		"empty HEAD":    twoCommits + "; : >.git/HEAD",
		"lost worktree": "echo 'gitdir: ../gone' >.git",
	} {
		dir := t.TempDir()
		sh(t, dir, script)
		if r, err := Find(dir); err == nil {
			t.Errorf("%s: got %+v", name, r)
		}
		sh(t, dir, "mkdir below")
		want, _ := filepath.EvalSymlinks(dir)
		if top, err := Top(filepath.Join(dir, "below")); top != want {
			t.Errorf("%s: the top is %q, %v", name, top, err)
		}
	}
}

func TestRemoteKeepsNoSecret(t *testing.T) {
	for address, want := range map[string]string{
		"https://example.com/o/r.git":                 "https://example.com/o/r.git",
		"https://secret@example.com:8443/r?t=secret":  "https://example.com:8443/r",
		"https://me:se@cret@example.com/r#secret":     "https://example.com/r",
		"https://example.com/r?who=a@b&t=secret":      "https://example.com/r",
		"https://git:secret@[::1]/r":                  "https://[::1]/r",
		"ssh://git@example.com:22/r":                  "ssh://git@example.com:22/r",
		"git@example.com:o/r.git":                     "git@example.com:o/r.git",
		"me:secret@example.com:o/r.git":               "example.com:o/r.git",
		"file:///srv/r":                               "file:///srv/r",
		"../r":                                        "../r",
		"https://me:12/secret@example.com/r":          "",
		"https://me:12?secret@example.com/r":          "",
		"me:sec/ret@example.com:r":                    "",
		"ext::fetch --token secret https://example/r": "",
	} {
		if got := withoutCredentials(address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
