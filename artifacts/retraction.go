package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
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

// Retract marks a run, and with it every run that is derived from it or reuses its measurements, as invalid. It deletes nothing.
func (s *Store) Retract(run *Run, why string) error {
	if strings.TrimSpace(why) == "" {
		return errors.New("a retraction needs a reason")
	}
	if run.home == nil || run.home.Location(".") != s.location() {
		return fmt.Errorf("run %s was not opened from the store %s; name its own store with --store, and the run by its id", run.Info.RunID, s.location())
	}
	entry := Retraction{ID: uuid.Must(uuid.NewV7()).String(), RunID: run.Info.RunID, At: time.Now().UTC().Truncate(time.Second), Why: (&secret.Set{}).Redact(why)}
	return s.logChange(entry)
}

func (s *Store) logChange(entry Retraction) error {
	name, content := entry.file()
	// An archive may bring an entry that the log already has.
	if err := storage.PutBytes(s.files, name, storage.ReadOnly, content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

var retractedID = regexp.MustCompile(`"run_id":\s*"([0-9a-f-]{36})`)

// Tolerant is the store for those who only look at runs: it opens one though the change log is damaged, and tells warn once.
// The store itself refuses, since the entry may be that run's retraction.
func (s *Store) Tolerant(warn func(error)) *Store {
	var once sync.Once
	return &Store{files: s.files, warn: new(func(err error) { once.Do(func() { warn(err) }) })}
}

// changes is the store's change log.
func (s *Store) changes() ([]Retraction, error) {
	changes, err := readChanges(s.files)
	if err != nil && s.warn != nil && !storage.Unavailable(err) {
		(*s.warn)(err)
		return changes, nil
	}
	return changes, err
}

// readChanges reads the change log of a store, or of an exported run. A damaged entry is an error, and still retracts a run that it names.
func readChanges(files storage.Backend) (changes []Retraction, err error) {
	log := files.Sub(layout.Changes)
	entries, err := fs.ReadDir(log, ".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case storage.Unavailable(err):
		return nil, err
	case err != nil:
		err = fmt.Errorf("the change log %s cannot be read, so a retracted run may pass for valid; restore it, or its permissions: %w", log.Location("."), err)
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !e.Type().IsRegular() || !layout.IsChange(path.Join(layout.Changes, e.Name()))
	})
	contents := make([][]byte, len(entries))
	if err := storage.Each(log, entries, func(i int, entry fs.DirEntry) (err error) {
		if contents[i], err = fs.ReadFile(log, entry.Name()); storage.Unavailable(err) {
			return err
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for i, entry := range entries {
		var change Retraction
		if data := contents[i]; json.Unmarshal(data, &change) != nil || len(change.ID) != 36 || uuid.Validate(change.ID) != nil || uuid.Validate(change.RunID) != nil {
			where := log.Location(entry.Name())
			err = errors.Join(err, fmt.Errorf("%s is not a readable change-log entry, so a retracted run may pass for valid; restore or remove it", where))
			named := retractedID.FindSubmatch(data)
			if named == nil {
				continue
			}
			change = Retraction{ID: entry.Name(), RunID: string(named[1]), Why: "the reason is lost, since its entry in the change log is damaged"}
			if info, err := entry.Info(); err == nil {
				change.At = info.ModTime().UTC()
			}
		}
		changes = append(changes, change)
	}
	return changes, err
}

// concerning keeps, oldest first and once each, the entries about a run or a run whose rows it holds.
func concerning(info Info, changes []Retraction) []Retraction {
	var kept []Retraction
	for _, change := range changes {
		if change.RunID == info.RunID || slices.Contains(info.RestsOn(), change.RunID) {
			kept = append(kept, change)
		}
	}
	slices.SortFunc(kept, func(a, b Retraction) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(kept, func(a, b Retraction) bool { return a.ID == b.ID })
}

func (r Retraction) caveat(info Info) string {
	text := fmt.Sprintf("retracted on %s: %s", r.At.Format(time.DateOnly), r.Why)
	if slices.Contains(info.Reused, r.RunID) {
		return "built on cells reused from run " + r.RunID + ", which was " + text
	}
	if r.RunID != info.RunID {
		return "derived from run " + r.RunID + ", which was " + text
	}
	return text
}
