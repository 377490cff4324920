package artifacts

// The exported names here serve package pipeline, as those in recording.go do, and may change.

import (
	"fmt"
	"slices"

	"assay/artifacts/internal/layout"
	"assay/internal/record"
	"assay/internal/row"
)

// inheritance is the measurements that a new run begins with.
type inheritance struct {
	from *Run
	// cells are those that are reused. If there are none, the new run is derived, and inherits all.
	cells []string
}

// CreateReusing is Create for a run that begins with copies of some cells' rows. The caller has verified
// the run that they come from, and info.Reused names the runs that measured them.
func (s *Store) CreateReusing(info Info, d *row.Declaration, originals *record.Originals, from *Run, cells []string) (*Run, record.Writer, error) {
	if len(cells) == 0 {
		return nil, nil, fmt.Errorf("no cell of run %s is to be reused", from.Info.RunID)
	}
	return recording(s.createWith(info, d, nameOriginals(originals, info.Sources), inheritance{from, cells}))
}

// nameOf gives the name of a raw file in the new run, or "" for one that is not taken over.
func (h inheritance) nameOf() func(table, name string) string {
	reused := map[string]bool{}
	for _, cell := range h.cells {
		reused[layout.CellKey(cell)] = true
	}
	return func(table, name string) string {
		switch owner := layout.Owner(name); {
		case reused[owner]:
			return layout.Copy(table, name)
		case owner == "" || h.cells != nil:
			return ""
		}
		return layout.Inherit(table, name)
	}
}

// RestsOn names the other runs whose rows the run holds.
func (info Info) RestsOn() []string { return slices.Concat(info.Ancestors, info.Reused) }

// CurrentMethod reports whether a new run would be measured by the same rules.
func (r *Run) CurrentMethod() bool { return r.Info.Method == methodVersion }
