package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"assay/internal/lib/durable"
	"assay/internal/lib/secret"
)

// changesDir holds the change log, one file for each entry: in a store, and in an exported bag.
const changesDir = "changes"

// Retraction is an entry of the change log that marks a run invalid.
type Retraction struct {
	ID    string    `json:"id"`
	RunID string    `json:"run_id"`
	At    time.Time `json:"at"`
	Why   string    `json:"why"`
}

func (r Retraction) file() (name string, content []byte) {
	content, _ = json.MarshalIndent(r, "", "  ")
	return r.ID + ".json", append(content, '\n')
}

// Retract marks a run, and with it every run derived from it, as invalid. It deletes nothing.
func (s *Store) Retract(run *Run, why string) error {
	if strings.TrimSpace(why) == "" {
		return errors.New("a retraction needs a reason")
	}
	if filepath.Dir(filepath.Dir(run.dir)) != s.dir {
		return fmt.Errorf("run %s was not opened from the store %s; name its own store with --store, and the run by its id", run.Info.RunID, s.dir)
	}
	entry := Retraction{ID: uuid.Must(uuid.NewV7()).String(), RunID: run.Info.RunID, At: time.Now().UTC().Truncate(time.Second), Why: (&secret.Set{}).Redact(why)}
	name, content := entry.file()
	return durable.WriteBytes(filepath.Join(s.dir, changesDir, name), readOnly, content)
}

func readChanges(dir string) ([]Retraction, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var changes []Retraction
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var change Retraction
		path := filepath.Join(dir, entry.Name())
		data, readErr := os.ReadFile(path)
		if readErr != nil || json.Unmarshal(data, &change) != nil || len(change.ID) != 36 || uuid.Validate(change.ID) != nil {
			err = errors.Join(err, fmt.Errorf("%s is not a readable change-log entry; restore or remove it", path))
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
