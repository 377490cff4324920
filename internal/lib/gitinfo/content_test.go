package gitinfo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func TestCommitted(t *testing.T) {
	top := t.TempDir()
	pointer := `version https://git-lfs.github.com/spec/v1\noid sha256:` + sum("big") + `\nsize 3\n`
	sh(t, top, `echo out >outside; mkdir r; ln -s r alias; ln -s r/data/a.txt inward; cd r; `+twoCommits+`
		for f in edited staged crlf; do printf 'a\nb\n' >$f; done
		printf 'a\0\n' >binary; printf '`+pointer+`' >lfs; cp lfs lfs-edited; cp lfs lfs-unfetched
		seq 400000 >large; seq 400001 >large-twin; cp large large-edited
		ln -s data folder; ln -s folder/a.txt link; ln -s ../link data/up; ln -s "$PWD/link" absolute
		ln -s edited link-to-edited; ln -s ../outside outward; ln -s link repointed
		git add .; git commit -qm three; git gc -q
		echo c >>edited; echo c >>staged; git add staged; echo c >untracked; echo c >>large-edited
		rm crlf; git -c core.autocrlf=true checkout -q crlf; printf 'a\0\r\n' >binary
		printf big >lfs; printf bog >lfs-edited; ln -sf large repointed`)
	r := find(t, filepath.Join(top, "r"))
	for want, names := range map[bool]string{
		true:  "data/a.txt ../alias/data/a.txt ../inward crlf lfs lfs-unfetched large large-twin folder/a.txt link data/up absolute",
		false: "edited staged untracked binary lfs-edited large-edited link-to-edited outward repointed ../outside",
	} {
		for name := range strings.FieldsSeq(names) {
			if got, err := r.Committed(filepath.Join(top, "r", name)); got != want || err != nil {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
	}
	for name, want := range map[string]string{
		"alias/folder/a.txt": "data/a.txt", "r/link": "link", "alias/not/yet": "not/yet", "outside": "", "r2/a": "",
	} {
		if got, inside := r.Path(filepath.Join(top, name)); got != want || inside != (want != "") {
			t.Errorf("Path(%s) = %q, %v", name, got, inside)
		}
	}
}

func TestHolds(t *testing.T) {
	dir := t.TempDir()
	first := sh(t, dir, twoCommits+`; ln -s loop loop; git add loop; git commit -qm three
		git clone -q --depth 1 "file://$PWD" shallow; git rev-parse HEAD~2`)
	r := find(t, dir)
	for _, c := range []struct {
		commit, rel, content string
		want                 bool
	}{
		{first, "data/a.txt", "old\n", true},
		{first, "data/a.txt", "old\r\n", true},
		{r.Commit, "data/a.txt", "old\n", false},
		{first, "data", "old\n", false},
		{first, "data/a.txt/b", "old\n", false},
		{first, "../data/a.txt", "old\n", false},
		{r.Commit, "loop", "loop", false},
	} {
		if got, err := r.Holds(c.commit, c.rel, sum(c.content)); got != c.want || err != nil {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
	shallow := find(t, filepath.Join(dir, "shallow"))
	for _, commit := range []string{first, "no-commit", ""} {
		if _, err := shallow.Holds(commit, "data/a.txt", sum("old\n")); !errors.Is(err, ErrNoCommit) {
			t.Errorf("%q: got %v", commit, err)
		}
	}
}
