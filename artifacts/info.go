package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"time"

	"github.com/google/uuid"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

const (
	// formatVersion changes when an older reader could no longer open a run.
	formatVersion = 1

	noCommit = layout.NoCommit
)

// Info is a run's run.json.
type Info struct {
	Format     int       `json:"format"`
	Method     int       `json:"method"`
	Tool       string    `json:"tool"`
	DuckDB     string    `json:"duckdb"`
	RunID      string    `json:"run_id"`
	Experiment string    `json:"experiment"`
	StartedAt  time.Time `json:"started_at"`
	Commit     string    `json:"git_commit"`
	Remote     string    `json:"remote,omitempty"`
	Dirty      bool      `json:"dirty"`
	Seed       int64     `json:"seed"`
	// Tags were set on the command line, so the commit alone does not give the experiment.
	Tags []string `json:"tags,omitempty"`
	// Stages are the measuring stages that were asked for.
	Stages []string `json:"stages"`
	// Ancestors are the runs whose rows this one inherits, its parent first.
	Ancestors    []string `json:"ancestors,omitempty"`
	Parent       string   `json:"parent,omitempty"`
	ParentDigest string   `json:"parent_digest,omitempty"`
	// Reused are the runs that measured the cells of which this one holds copies.
	Reused []string `json:"reused,omitempty"`
	// Twins means that some cells share one measurement, since they differ only in price.
	Twins bool `json:"twins,omitempty"`
	// RerunOf is the run whose stored experiment this one measured again.
	RerunOf string   `json:"rerun_of,omitempty"`
	Sources []Source `json:"sources"`
}

// Source is one input file of a run.
type Source struct {
	// Path is relative to the experiment's folder.
	Path string `json:"path"`
	// Role is "experiment", "data", "checkpoint" or "scores".
	Role   string `json:"role"`
	SHA256 string `json:"sha256"`
	// RepoPath is set when the run's commit holds the file with this content.
	RepoPath string `json:"repo_path,omitempty"`
	// Stored is where the bag keeps a copy, under data/.
	Stored string `json:"stored,omitempty"`
	// Redacted says that secrets were taken out of the copy, so that it has another hash.
	Redacted bool `json:"redacted,omitempty"`
}

const maxInfoBytes = 16 << 20

var errNewerFormat = errors.New("use a newer one")

func readInfo(run storage.Backend) (Info, error) {
	var info Info
	path := run.Location(layout.Info)
	f, err := openInfo(run)
	if err != nil {
		return info, err
	}
	defer f.Close()
	if err := json.NewDecoder(io.LimitReader(f, maxInfoBytes)).Decode(&info); err != nil {
		return info, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if info.Format > formatVersion {
		return info, fmt.Errorf("%s has format %d, and this assay reads up to %d; %w", path, info.Format, formatVersion, errNewerFormat)
	}
	if len(info.RunID) != 36 || uuid.Validate(info.RunID) != nil {
		return info, fmt.Errorf("%s is damaged: run_id is not a UUID", path)
	}
	// The commit names a folder when the run is derived from or repeated.
	if !commitName.MatchString(info.Commit) {
		return info, fmt.Errorf("%s is damaged: git_commit is not a hash", path)
	}
	// It decides which run is the latest.
	if info.StartedAt.IsZero() {
		return info, fmt.Errorf("%s is damaged: it has no started_at", path)
	}
	return info, nil
}

func openInfo(run storage.Backend) (fs.File, error) {
	missing := fmt.Errorf("%s is not a run: it has no %s", run.Location("."), layout.Info)
	if storage.Remote(run) {
		f, err := run.Open(layout.Info)
		if errors.Is(err, fs.ErrNotExist) {
			err = withoutInfo(run, missing)
		}
		return f, err
	}
	if stat, err := fs.Lstat(run, layout.Info); errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s cannot be read: %w", run.Location("."), fs.ErrPermission)
	} else if err != nil || !stat.Mode().IsRegular() {
		return nil, missing
	}
	f, err := run.Open(layout.Info)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", run.Location("."), err)
	}
	return f, nil
}

var commitName = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64}|` + noCommit + `)$`)

// IsRun reports whether a folder holds a run, whole or not. A URL is taken at its word.
func IsRun(dir string) bool { return isURL(dir) || storage.Exists(storage.Folder(dir), layout.Info) }
