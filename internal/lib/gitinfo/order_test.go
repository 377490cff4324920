package gitinfo

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestInOrderFollowsAncestryWhateverTheDates(t *testing.T) {
	dir := t.TempDir()
	// a - skewed - b - c - merge, with side off a. The clock of `skewed` was years behind, and b is dated before a.
	sh(t, dir, twoCommits+`
		at() { GIT_COMMITTER_DATE="$2-01-01T00:00:00Z" git commit -q --allow-empty -m $1; git tag $1; }
		at a 2021; at skewed 2001; at b 2020; at c 2022
		git checkout -qb other a; at side 2023; git checkout -q main; git merge -q --no-ff -m merge other; git tag merge
		git clone -q --depth 1 "file://$PWD" shallow`)
	hash := map[string]string{"lost": strings.Repeat("1", 40), "none": "none"}
	for _, tag := range []string{"a", "b", "c", "side", "merge"} {
		hash[tag] = sh(t, dir, "git rev-parse "+tag)
	}
	hashes := func(tags ...string) (all []string) {
		for _, tag := range tags {
			all = append(all, hash[tag])
		}
		return all
	}
	got := find(t, dir).InOrder(hashes("c", "lost", "side", "merge", "a", "none", "b"))
	want := []Placed{
		{hash["a"], true, -1}, {hash["b"], true, 0}, {hash["c"], true, 1}, {hash["lost"], false, -1},
		{hash["side"], true, 0}, {hash["merge"], true, 4}, {"none", false, -1},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	// A shallow clone still names the parents of its one commit.
	got = find(t, filepath.Join(dir, "shallow")).InOrder(hashes("b", "merge", "c"))
	if want := []Placed{{hash["b"], false, -1}, {hash["c"], false, -1}, {hash["merge"], true, 1}}; !slices.Equal(got, want) {
		t.Errorf("in a shallow clone: got %v, want %v", got, want)
	}
	got = (*Repo)(nil).InOrder(hashes("c", "a", "c"))
	if want := []Placed{{hash["c"], false, -1}, {hash["a"], false, -1}}; !slices.Equal(got, want) {
		t.Errorf("with no repository: got %v, want %v", got, want)
	}
}
