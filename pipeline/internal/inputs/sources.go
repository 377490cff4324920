package inputs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"assay/internal/lib/charset"
	"assay/internal/lib/gitinfo"
	"assay/internal/lib/secret"
	"assay/internal/spec"
)

// Source is one input file of a run. It converts to an artifacts.Source, which documents the fields.
type Source struct {
	Path, Role, SHA256, RepoPath, Stored string
	Redacted                             bool
}

// Changed reports whether the file no longer has its hash.
func (s Source) Changed(e *spec.Experiment) bool {
	sum, _ := hashPath(e.Path(s.Path))
	return sum != s.SHA256
}

// Origin is where a run's inputs come from.
type Origin struct {
	Commit, Remote string
	// NoCommit says why there is none.
	NoCommit string
	Sources  []Source
	// Uncommitted are the sources that the commit does not hold.
	Uncommitted []string
	// Copies has the experiment's own files, less any secrets, by their place among the sources.
	Copies map[int][]byte
}

// Origin hashes the files, and holds them against the experiment's repository.
func (in *Inputs) Origin() (*Origin, error) {
	o := &Origin{Copies: map[int][]byte{}}
	repo := o.findCommit(in.e.Dir)
	for i, path := range in.e.Files {
		err := o.addFile(in.e, repo, path, "experiment")
		if err == nil {
			o.Copies[i], o.Sources[i].Redacted, err = withoutSecrets(path, in.secrets)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(Scripts(in.e, in.cells...), in.files...)))) {
		if err := o.addFile(in.e, repo, name, "data"); err != nil {
			return nil, err
		}
	}
	for _, source := range in.carried {
		if repo == nil || source.RepoPath == "" {
			source.RepoPath = ""
		} else if held, _ := repo.Holds(repo.Commit, source.RepoPath, source.SHA256); !held {
			source.RepoPath = ""
		}
		o.add(source)
	}
	// Weights do not belong in git: their hash identifies them, and they make no run dirty.
	for _, path := range slices.Sorted(maps.Keys(in.Checkpoints)) {
		o.Sources = append(o.Sources, Source{Path: path, Role: "checkpoint", SHA256: in.Checkpoints[path]})
	}
	return o, nil
}

// findCommit returns nil if there is none.
func (o *Origin) findCommit(dir string) *gitinfo.Repo {
	switch repo, err := gitinfo.Find(dir); {
	case err != nil:
		o.NoCommit = "the repository cannot be read (" + err.Error() + ")"
	case repo == nil:
		o.NoCommit = "the experiment is not in a git repository"
	case repo.Commit == "":
		o.NoCommit = "the repository has no commit yet"
	default:
		o.Commit, o.Remote = repo.Commit, repo.Remote
		return repo
	}
	return nil
}

func (o *Origin) addFile(e *spec.Experiment, repo *gitinfo.Repo, name, role string) (err error) {
	path, source := e.Path(name), Source{Path: relative(e, name), Role: role}
	if source.SHA256, err = hashPath(path); err != nil {
		return err
	}
	if repo != nil {
		if committed, _ := repo.Committed(path); committed {
			source.RepoPath, _ = repo.Path(path)
		}
	}
	o.add(source)
	return nil
}

func (o *Origin) add(source Source) {
	if o.Sources = append(o.Sources, source); source.RepoPath == "" {
		o.Uncommitted = append(o.Uncommitted, source.Path)
	}
}

// relative is how a run's sources name one of the experiment's files.
func relative(e *spec.Experiment, name string) string {
	rel, _ := filepath.Rel(e.Dir, e.Path(name))
	return filepath.ToSlash(rel)
}

// withoutSecrets returns a file as it is, unless it holds a secret.
func withoutSecrets(path string, secrets *secret.Set) (content []byte, changed bool, err error) {
	if content, err = os.ReadFile(path); err != nil {
		return nil, false, err
	}
	decoded, err := charset.Decode(content)
	text := string(decoded)
	// A comment may hold a key that the experiment no longer uses.
	secrets.Scan(text)
	if clean := secrets.Known(text); clean != text {
		return []byte(clean), true, err
	}
	return content, false, err
}

// A larger file in a command is a binary or weights, which do not belong in git.
const maxScriptBytes = 1 << 20

// scripts are the small files that a command names by a relative path. They decide
// what is measured, or how it is scored, as much as the experiment's own text does.
func scripts(e *spec.Experiment, command []string) []string {
	if e.Files == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(command), func(arg string) bool {
		info, err := os.Stat(e.Path(arg))
		return filepath.IsAbs(arg) || err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes
	})
}

// Flags are left out: they also name files that the server writes.
func serverScripts(e *spec.Experiment, c *spec.Cell) []string {
	command := c.Serving.Command
	if command == nil {
		command = c.Engine.Command
	}
	var router []string
	if r := c.Serving.Router; r != nil {
		router = slices.Concat(r.Wrap, r.Command, c.Router.Command)
	}
	return scripts(e, slices.Concat(c.Serving.Wrap, command, router))
}

// Scripts are those that launch the cells' servers or score their outputs, as the run's sources name them.
func Scripts(e *spec.Experiment, cells ...*spec.Cell) []string {
	var names []string
	for _, c := range cells {
		names = append(names, serverScripts(e, c)...)
	}
	for _, q := range e.Stages.Quality {
		names = append(names, scripts(e, q.Command)...)
	}
	for i, name := range names {
		names[i] = relative(e, name)
	}
	return names
}
