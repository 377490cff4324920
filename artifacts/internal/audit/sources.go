package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/internal/lib/charset"
	"assay/internal/lib/gitinfo"
	"assay/internal/lib/secret"
	"assay/internal/lib/words"
)

// sources holds the stored copies against their recorded hashes, and those against the commit.
func (c *checker) sources() {
	var problems []string
	var copies, redacted int
	var committed []Source
	var uncommitted []string
	for _, source := range c.run.Sources {
		if source.RepoPath != "" {
			committed = append(committed, source)
		} else if source.Role != "checkpoint" && source.Role != "scores" {
			uncommitted = append(uncommitted, source.Path)
		}
		if source.Role != "experiment" && strings.HasSuffix(source.Path, ".cue") {
			problems = append(problems, fmt.Sprintf("%s says that %s is no part of the experiment", layout.Info, source.Path))
		}
		if source.Stored == "" {
			if source.Role == "experiment" {
				problems = append(problems, fmt.Sprintf("%s keeps no copy of %s", layout.Info, source.Path))
			}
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
	if uncommitted != nil && !c.run.Dirty {
		problems = append(problems, fmt.Sprintf("%s calls the run clean, but no commit holds %s", layout.Info, uncommitted[0]))
	}
	if copies > 0 || problems != nil {
		c.judge("sources", problems, words.Plural(copies, "stored file")+" as run")
	}
	if redacted > 0 {
		c.say("sources", "skipped", "%s had secrets taken out, and so cannot match a hash", words.Plural(redacted, "stored file"))
	}
	c.commit(committed, uncommitted)
}

func (c *checker) commit(sources []Source, uncommitted []string) {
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
		case source.Redacted && !c.differsOnlyInSecrets(repo, source):
			problems = append(problems, fmt.Sprintf("%s differs from the %s of commit %.12s in more than its secrets", layout.Data(source.Stored), source.RepoPath, commit))
		}
	}
	holds := fmt.Sprintf("%.12s holds %s", commit, words.Plural(len(sources), "input"))
	if uncommitted != nil {
		holds += "; not committed: " + strings.Join(words.AtMost(uncommitted, 5), ", ")
	}
	c.judge("commit", problems, holds)
}

// differsOnlyInSecrets holds a copy that has no hash to match against the committed file.
func (c *checker) differsOnlyInSecrets(repo *gitinfo.Repo, source Source) bool {
	original, err := repo.Read(c.run.Commit, source.RepoPath)
	if err == nil {
		original, err = charset.Decode(original)
	}
	copied, copyErr := fs.ReadFile(c.run.Files, layout.Data(source.Stored))
	unixLines := strings.NewReplacer("\r\n", "\n")
	return err == nil && copyErr == nil && secret.Hides(unixLines.Replace(string(copied)), unixLines.Replace(string(original)))
}
