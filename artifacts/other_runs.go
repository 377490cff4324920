package artifacts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/words"
)

// otherRun is a run of the same experiment that could have been published in a run's place.
type otherRun struct {
	RunID     string    `json:"run_id"`
	StartedAt time.Time `json:"started_at"`
	Commit    string    `json:"git_commit"`
	Status    string    `json:"status"`
	Parent    string    `json:"parent,omitempty"`
}

type otherRuns []otherRun

// otherRuns are those that an archive lists, or else those of the store that the run lies in, oldest first. Its ancestors are part of it.
func (r *Run) otherRuns() (others otherRuns, err error) {
	if list, err := fs.ReadFile(r.files, layout.OtherRuns); err == nil {
		for lines := json.NewDecoder(bytes.NewReader(list)); lines.More(); {
			var other otherRun
			if err := lines.Decode(&other); err != nil {
				return nil, fmt.Errorf("%s is not a list of runs: %w", layout.OtherRuns, err)
			}
			others = append(others, other)
		}
		return others, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	home := r.homeStore()
	if home == nil {
		return nil, nil
	}
	// A folder that is no readable run does not say which experiment it is of.
	runs, err := home.Runs()
	if storage.Unavailable(err) {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run *Run) bool {
		return run.Info.Experiment != r.Info.Experiment || run.Info.RunID == r.Info.RunID || slices.Contains(r.Info.Ancestors, run.Info.RunID)
	})
	statuses, err := statusesOf(runs)
	for i, run := range slices.Backward(runs) {
		others = append(others, otherRun{run.Info.RunID, run.Info.StartedAt, run.Info.Commit, statuses[i], run.Info.Parent})
	}
	return others, err
}

// homeStore is nil for an archive, and for a folder that lies in no store.
func (r *Run) homeStore() *Store {
	if r.home == nil || r.home.Location(layout.Run(r.Info.Commit, r.Info.RunID)) != r.Location() {
		return nil
	}
	return &Store{files: r.home}
}

// file is nil for no runs: an older assay takes the file for damage when it checks an archive's hashes.
func (others otherRuns) file() (content []byte) {
	for _, other := range others {
		line, _ := json.Marshal(other)
		content = append(append(content, line...), '\n')
	}
	return content
}

func (r *Run) otherRunsFindings(others otherRuns, err error) []Finding {
	const subject, mostNamed = "other runs", 10
	switch {
	case err != nil:
		return []Finding{{subject, "failed", err.Error()}}
	case others == nil && r.homeStore() != nil:
		return []Finding{{subject, "ok", "its store holds no other run of " + r.Info.Experiment}}
	case others == nil:
		return []Finding{{subject, "skipped", "none is listed: the store held no other run of " + r.Info.Experiment + ", or an older assay exported this one"}}
	}
	var names []string
	for _, other := range slices.Backward(others) {
		about := fmt.Sprintf("%s, %s, commit %.12s", other.StartedAt.Format(time.DateOnly), other.Status, other.Commit)
		if other.Parent != "" {
			about += ", derived from " + other.Parent
		}
		names = append(names, other.RunID+" ("+strings.Replace(about, "commit "+noCommit, "no commit", 1)+")")
	}
	return []Finding{{subject, "warning", words.Printable(fmt.Sprintf("its store also held %s of %s, which may have come out otherwise: %s",
		words.Plural(len(others), "other run"), r.Info.Experiment, strings.Join(words.AtMost(names, mostNamed), "; ")))}}
}
