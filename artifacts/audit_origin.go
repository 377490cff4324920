package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/signers"
	"assay/internal/lib/durable"
	"assay/internal/lib/gitinfo"
	"assay/internal/lib/words"
)

func (a *auditor) readSigners() error {
	if a.options.Signers == "" {
		return nil
	}
	f, err := os.Open(a.options.Signers)
	if err != nil {
		return err
	}
	defer f.Close()
	if a.signers, err = signers.Read(f); err != nil {
		return fmt.Errorf("%s is not an allowed-signers file: %w", a.options.Signers, err)
	}
	return nil
}

// vouching says what, from outside the run, stands behind its raw rows. Every other check can be met by a forger.
func (a *auditor) vouching() {
	var vouchers []string
	if names := a.signature(); names != "" {
		vouchers = append(vouchers, "the signature of "+names)
	}
	switch digest, err := bag.Digest(a.run.dir); {
	case err != nil:
		a.say("digest", "failed", "%v", err)
	case a.options.Digest == "":
		a.say("digest", "skipped", "%s (no --digest to hold it against)", digest)
	case a.options.Digest != digest:
		a.say("digest", "failed", "%s is not the digest given: this is another run, or it was changed and sealed again", digest)
	default:
		a.say("digest", "ok", "%s", digest)
		vouchers = append(vouchers, "the digest given")
	}
	if vouchers == nil {
		a.say("vouched by", "warning", "nothing: whoever held this run could have changed its raw rows and derived it all again; --signers or --digest rules that out")
	} else {
		a.say("vouched by", "ok", "%s", strings.Join(vouchers, ", and "))
	}
}

// signature returns the names of the allowed signer who signed the run, if one did.
func (a *auditor) signature() string {
	switch key, err := a.run.signedBy(); {
	case err != nil:
		a.say("signature", "failed", "%v", err)
	case key == nil && a.signers != nil:
		a.say("signature", "failed", "%s is missing, and --signers requires it; `assay export --sign` makes a signed archive", signatureFile)
	case key == nil:
		a.say("signature", "skipped", "the run is not signed")
	case a.signers == nil:
		a.say("signature", "warning", "it holds for the key %s, but anyone can sign; --signers says whom you trust", ssh.FingerprintSHA256(key))
	default:
		names, err := a.signers.Allows(key, namespace, time.Now())
		if err != nil {
			a.say("signature", "failed", "the key %s %v (%s)", ssh.FingerprintSHA256(key), err, a.options.Signers)
			return ""
		}
		a.say("signature", "ok", "by %s, with the key %s", names, ssh.FingerprintSHA256(key))
		return names
	}
	return ""
}

// sources holds the stored copies against their recorded hashes, and those against the commit.
func (a *auditor) sources() {
	var problems []string
	var copies, redacted int
	var committed []Source
	for _, source := range a.run.Info.Sources {
		if source.RepoPath != "" {
			committed = append(committed, source)
		}
		if source.Stored == "" {
			continue
		}
		if !filepath.IsLocal(source.Stored) {
			problems = append(problems, fmt.Sprintf("data/run.json keeps %s at %q, which is outside the run", source.Path, source.Stored))
			continue
		}
		switch sum, err := durable.Hash(filepath.Join(a.run.dir, "data", source.Stored)); {
		case err != nil:
			problems = append(problems, fmt.Sprintf("data/%s, the copy of %s, is missing", source.Stored, source.Path))
		case source.Redacted:
			redacted++
		case sum != source.SHA256:
			problems = append(problems, fmt.Sprintf("data/%s is not the %s that was run: its SHA-256 is not the one in run.json", source.Stored, source.Path))
		default:
			copies++
		}
	}
	_ = fs.WalkDir(os.DirFS(filepath.Join(a.run.dir, "data")), "source/files", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.ContainsFunc(a.run.Info.Sources, func(s Source) bool { return s.Stored == path }) {
			problems = append(problems, fmt.Sprintf("data/%s is not among the sources in run.json", path))
		}
		return err
	})
	if copies > 0 || problems != nil {
		a.judge("sources", problems, words.Plural(copies, "stored file")+" as run")
	}
	if redacted > 0 {
		a.say("sources", "skipped", "%s had secrets taken out, and so cannot match a hash", words.Plural(redacted, "stored file"))
	}
	a.commit(committed)
}

func (a *auditor) commit(sources []Source) {
	commit := a.run.Info.Commit
	if commit == noCommit || sources == nil {
		a.say("commit", "skipped", "no input of the run is in a commit")
		return
	}
	var repo *gitinfo.Repo
	if a.options.Repository != "" {
		repo, _ = gitinfo.Find(a.options.Repository)
	}
	var problems []string
	for _, source := range sources {
		holds, err := false, gitinfo.ErrNoCommit
		if repo != nil {
			holds, err = repo.Holds(commit, source.RepoPath, source.SHA256)
		}
		switch {
		case errors.Is(err, gitinfo.ErrNoCommit):
			a.say("commit", "skipped", "%.12s is not at hand; audit from a clone that has it", commit)
			return
		case err != nil:
			a.say("commit", "skipped", "%s cannot be read from the repository: %v", source.RepoPath, err)
			if problems == nil {
				return
			}
		case !holds:
			problems = append(problems, fmt.Sprintf("%s is not what commit %.12s holds", source.RepoPath, commit))
		}
	}
	holds := fmt.Sprintf("%.12s holds %s", commit, words.Plural(len(sources), "input"))
	if a.run.Info.Dirty {
		holds += "; others were not committed"
	}
	a.judge("commit", problems, holds)
}
