package audit

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSourcesAreHeldAgainstTheCommit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	const asRun = "name: \"specimen\"\n"
	repo, source := t.TempDir(), Source{Path: "e.cue", RepoPath: "e.cue", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(asRun)))}
	for content, want := range map[string]string{asRun: "ok", "name: \"other\"\n": "failed"} {
		succeed(t, os.WriteFile(filepath.Join(repo, "e.cue"), []byte(content), 0o644))
		git := exec.CommandContext(t.Context(), "sh", "-ec",
			"export GIT_CONFIG_GLOBAL=/dev/null; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm t; git rev-parse HEAD")
		git.Dir = repo
		commit, err := git.Output()
		succeed(t, err)
		check := &checker{Auditor: &Auditor{options: Options{Repository: repo}}, run: Run{Commit: strings.TrimSpace(string(commit)), Sources: []Source{source}}}
		check.sources()
		if last := check.findings[len(check.findings)-1]; last.Subject != "commit" || last.Status != want {
			t.Errorf("with %q committed: %v, want %s", content, last, want)
		}
	}
}
