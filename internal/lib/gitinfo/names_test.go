package gitinfo

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolveAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, twoCommits+`
		git tag light HEAD~; git tag -am note v1.2; git -c advice.nestedTag=false tag -am again nested v1.2
		git checkout -qb feature/x HEAD~; git commit -q --allow-empty -m side; git checkout -q main; git merge -q --no-ff -m merge feature/x
		git branch config HEAD~; git branch light HEAD; git branch $(git rev-parse HEAD | cut -c1-4) HEAD~2
		git update-ref refs/remotes/origin/main HEAD~; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main`)
	head := sh(t, dir, "git rev-parse HEAD")
	for _, layout := range []string{"true", "git gc -q"} {
		sh(t, dir, layout)
		r := find(t, dir)
		for _, name := range []string{
			"HEAD", "@", "@~", "HEAD~0", "HEAD^0", "HEAD~2", "HEAD^", "HEAD^^", "HEAD^2", "HEAD^2~1", "ORIG_HEAD", "main", "feature/x", "refs/heads/main",
			"light", "heads/light", "v1.2", "v1.2^{}", "v1.2^{commit}~1", "nested", "config", "origin", "origin/main~", head[:4], head[:7] + "~", head + "^2",
		} {
			if got, err := r.Resolve(name); got != sh(t, dir, "git rev-parse -q --verify '"+name+"^{commit}' 2>/dev/null") {
				t.Errorf("%s: got %s, %v", name, got, err)
			}
		}
	}
	r := find(t, dir)
	for _, name := range []string{"", "nope", "nope~1", "feature", "index", "../HEAD", "~1", "main:cell", "a\nb", head, "0000000~1"} {
		if got, err := r.Resolve(name); !errors.Is(err, ErrUnknownName) {
			t.Errorf("%q: got %s, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{
		"HEAD~3": "no such parent", "HEAD^3": "no such parent", "HEAD@{1}": "git rev-parse", "@{u}": "git rev-parse", "HEAD^{/one}": "git rev-parse",
		"HEAD~99999999999999999999": "too far back",
	} {
		if got, err := r.Resolve(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	sh(t, dir, `git clone -q --depth 1 "file://$PWD" shallow`)
	if _, err := find(t, filepath.Join(dir, "shallow")).Resolve("HEAD~1"); err == nil || !strings.Contains(err.Error(), "--unshallow") {
		t.Errorf("a shallow clone gives %v", err)
	}
}
