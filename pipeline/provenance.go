package pipeline

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"assay/artifacts"
	"assay/internal/lib/gitinfo"
	"assay/internal/record"
	"assay/internal/row"
)

// create starts a run of the job: keyed by the experiment's commit, with its sources.
func (j *job) create(store *artifacts.Store, parent *artifacts.Run) (*writer, error) {
	d := j.declare()
	info := artifacts.Info{Experiment: j.Name, Seed: j.Seed, Stages: j.stageNames()}
	files := &record.Originals{Copies: map[int][]byte{}}
	var err error
	if j.Files == nil {
		err = j.sameSources(j.stored, &info, &d.Experiment, files)
	} else {
		err = j.readSources(&info, &d.Experiment, files)
	}
	if err != nil {
		return nil, err
	}
	for _, tag := range j.Tags {
		info.Tags = append(info.Tags, j.secrets.Known(tag))
	}
	// The sources may have shown more secrets, so this comes after them.
	files.Resolved, files.Withheld = j.secrets.KnownInJSON(j.JSON), j.secretChecks()
	if j.stored != nil && parent == nil {
		info.RerunOf = j.stored.Info.RunID
	}
	if j.sheet != nil {
		// The parent's text still has the marks of its secrets, which a rerun needs.
		var parents record.Originals
		if err := parent.Originals(&parents); err != nil {
			return nil, err
		}
		files.Resolved, files.Withheld, files.Copies[len(info.Sources)] = parents.Resolved, parents.Withheld, j.sheet.content
		info.Sources = append(info.Sources, artifacts.Source{
			Path: filepath.Base(j.sheet.path), Role: "scores", SHA256: fmt.Sprintf("%x", sha256.Sum256(j.sheet.content)),
		})
	}
	d.Experiment.Dirty = info.Dirty
	return writing(store.Create(info, d, files, parent))
}

func (j *job) readSources(info *artifacts.Info, e *row.Experiment, files *record.Originals) error {
	repo, err := gitinfo.Find(j.Dir)
	switch {
	case err != nil:
		e.NoCommit, repo = "the repository cannot be read ("+err.Error()+")", nil
	case repo == nil:
		e.NoCommit = "the experiment is not in a git repository"
	case repo.Commit == "":
		e.NoCommit, repo = "the repository has no commit yet", nil
	default:
		info.Commit, info.Remote = repo.Commit, repo.Remote
	}
	add := func(path, role string) (*artifacts.Source, error) {
		source := artifacts.Source{Path: j.relative(path), Role: role}
		if source.SHA256, err = hashPath(path); err != nil {
			return nil, err
		}
		if repo != nil {
			if committed, _ := repo.Committed(path); committed {
				source.RepoPath, _ = repo.Path(path)
			}
		}
		if source.RepoPath == "" {
			info.Dirty, e.Uncommitted = true, append(e.Uncommitted, source.Path)
		}
		info.Sources = append(info.Sources, source)
		return &info.Sources[len(info.Sources)-1], nil
	}
	for _, path := range j.Files {
		source, err := add(path, "experiment")
		if err != nil {
			return err
		}
		if files.Copies[len(info.Sources)-1], source.Redacted, err = j.withoutSecrets(path); err != nil {
			return err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(j.allScripts(), j.inputs.files...)))) {
		if _, err := add(j.Path(name), "data"); err != nil {
			return err
		}
	}
	for _, source := range j.inputs.carried {
		held := false
		if repo != nil && source.RepoPath != "" {
			held, _ = repo.Holds(repo.Commit, source.RepoPath, source.SHA256)
		}
		if !held {
			source.RepoPath, info.Dirty, e.Uncommitted = "", true, append(e.Uncommitted, source.Path)
		}
		info.Sources = append(info.Sources, source)
	}
	// Weights do not belong in git: their hash identifies them, and they make no run dirty.
	for _, path := range slices.Sorted(maps.Keys(j.inputs.checkpoints)) {
		info.Sources = append(info.Sources, artifacts.Source{Path: path, Role: "checkpoint", SHA256: j.inputs.checkpoints[path]})
	}
	return nil
}

func (j *job) relative(path string) string {
	rel, _ := filepath.Rel(j.Dir, path)
	return filepath.ToSlash(rel)
}

// withoutSecrets returns a file as it is, unless it holds a secret.
func (j *job) withoutSecrets(path string) (content []byte, changed bool, err error) {
	if content, err = os.ReadFile(path); err != nil {
		return nil, false, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	// A comment may hold a key that the experiment no longer uses.
	j.secrets.Scan(text)
	if clean := j.secrets.Known(text); clean != text {
		return []byte(clean), true, err
	}
	return content, false, err
}

// sameSources gives a run of a stored experiment the commit and the sources of the run that stored it.
func (j *job) sameSources(from *artifacts.Run, info *artifacts.Info, e *row.Experiment, files *record.Originals) error {
	d, err := declarationOf(from)
	if err != nil {
		return err
	}
	info.Commit, info.Remote, info.Dirty = from.Info.Commit, from.Info.Remote, from.Info.Dirty
	info.Tags = from.Info.Tags
	e.NoCommit, e.Uncommitted = d.Experiment.NoCommit, d.Experiment.Uncommitted
	var kept record.Originals
	if err := from.Originals(&kept); err != nil {
		return err
	}
	for i, source := range from.Info.Sources {
		if source.Role == "scores" {
			continue
		}
		if content, ok := kept.Copies[i]; ok {
			files.Copies[len(info.Sources)] = content
		}
		info.Sources = append(info.Sources, source)
	}
	return nil
}
