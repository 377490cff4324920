package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/secret"
)

// Retraction is an entry of the change log that marks a run invalid.
type Retraction struct {
	ID    string    `json:"id"`
	RunID string    `json:"run_id"`
	At    time.Time `json:"at"`
	Why   string    `json:"why"`
}

func (r Retraction) file() (name string, content []byte) {
	content, _ = json.MarshalIndent(r, "", "  ")
	return layout.Change(r.ID), append(content, '\n')
}

// Retract marks a run, and with it every run derived from it, as invalid. It deletes nothing.
func (s *Store) Retract(run *Run, why string) error {
	if strings.TrimSpace(why) == "" {
		return errors.New("a retraction needs a reason")
	}
	if run.home != s.location() {
		return fmt.Errorf("run %s was not opened from the store %s; name its own store with --store, and the run by its id", run.Info.RunID, s.location())
	}
	entry := Retraction{ID: uuid.Must(uuid.NewV7()).String(), RunID: run.Info.RunID, At: time.Now().UTC().Truncate(time.Second), Why: (&secret.Set{}).Redact(why)}
	return s.logChange(entry)
}

func (s *Store) logChange(entry Retraction) error {
	name, content := entry.file()
	return storage.PutBytes(s.files, name, storage.ReadOnly, content)
}

// readChanges reads the change log of a store, or of an exported run.
func readChanges(files storage.Backend) (changes []Retraction, err error) {
	log := files.Sub(layout.Changes)
	entries, err := fs.ReadDir(log, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !layout.IsChange(path.Join(layout.Changes, entry.Name())) {
			continue
		}
		var change Retraction
		data, readErr := fs.ReadFile(log, entry.Name())
		if readErr != nil || json.Unmarshal(data, &change) != nil || len(change.ID) != 36 || uuid.Validate(change.ID) != nil {
			err = errors.Join(err, fmt.Errorf("%s is not a readable change-log entry; restore or remove it", log.Location(entry.Name())))
			continue
		}
		changes = append(changes, change)
	}
	return changes, err
}

// concerning keeps, oldest first and once each, the entries about a run or a run that it inherits from.
func concerning(info Info, changes []Retraction) []Retraction {
	var kept []Retraction
	for _, change := range changes {
		if change.RunID == info.RunID || slices.Contains(info.Ancestors, change.RunID) {
			kept = append(kept, change)
		}
	}
	slices.SortFunc(kept, func(a, b Retraction) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(kept, func(a, b Retraction) bool { return a.ID == b.ID })
}

func (r Retraction) caveat(runID string) string {
	text := fmt.Sprintf("retracted on %s: %s", r.At.Format(time.DateOnly), r.Why)
	if r.RunID != runID {
		return "derived from run " + r.RunID + ", which was " + text
	}
	return text
}
