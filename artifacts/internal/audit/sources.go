package audit

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/internal/lib/gitinfo"
	"assay/internal/lib/words"
)

// sources holds the stored copies against their recorded hashes, and those against the commit.
func (c *checker) sources() {
	var problems []string
	var copies, redacted int
	var committed []Source
	for _, source := range c.run.Sources {
		if source.RepoPath != "" {
			committed = append(committed, source)
		}
		if source.Stored == "" {
			continue
		}
		if !filepath.IsLocal(source.Stored) {
			problems = append(problems, fmt.Sprintf("%s keeps %s at %q, which is outside the run", layout.Info, source.Path, source.Stored))
			continue
		}
		name := layout.Data(source.Stored)
		switch sum, err := bag.Hash(c.run.Files, name); {
		case err != nil:
			problems = append(problems, fmt.Sprintf("%s, the copy of %s, is missing", name, source.Path))
		case source.Redacted:
			redacted++
		case sum != source.SHA256:
			problems = append(problems, fmt.Sprintf("%s is not the %s that was run: its SHA-256 is not the one in run.json", name, source.Path))
		default:
			copies++
		}
	}
	for _, file := range c.files {
		if strings.HasPrefix(file, layout.Copies+"/") && !slices.ContainsFunc(c.run.Sources, func(s Source) bool { return layout.Data(s.Stored) == file }) {
			problems = append(problems, file+" is not among the sources in run.json")
		}
	}
	if copies > 0 || problems != nil {
		c.judge("sources", problems, words.Plural(copies, "stored file")+" as run")
	}
	if redacted > 0 {
		c.say("sources", "skipped", "%s had secrets taken out, and so cannot match a hash", words.Plural(redacted, "stored file"))
	}
	c.commit(committed)
}

func (c *checker) commit(sources []Source) {
	commit := c.run.Commit
	if commit == layout.NoCommit || sources == nil {
		c.say("commit", "skipped", "no input of the run is in a commit")
		return
	}
	var repo *gitinfo.Repo
	if c.options.Repository != "" {
		repo, _ = gitinfo.Find(c.options.Repository)
	}
	var problems []string
	for _, source := range sources {
		holds, err := false, gitinfo.ErrNoCommit
		if repo != nil {
			holds, err = repo.Holds(commit, source.RepoPath, source.SHA256)
		}
		switch {
		case errors.Is(err, gitinfo.ErrNoCommit):
			c.say("commit", "skipped", "%.12s is not at hand; audit from a clone that has it", commit)
			return
		case err != nil:
			c.say("commit", "skipped", "%s cannot be read from the repository: %v", source.RepoPath, err)
			if problems == nil {
				return
			}
		case !holds:
			problems = append(problems, fmt.Sprintf("%s is not what commit %.12s holds", source.RepoPath, commit))
		}
	}
	holds := fmt.Sprintf("%.12s holds %s", commit, words.Plural(len(sources), "input"))
	if c.run.Dirty {
		holds += "; others were not committed"
	}
	c.judge("commit", problems, holds)
}
