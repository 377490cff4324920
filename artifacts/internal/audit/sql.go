package audit

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

// maxSQLBytes is far more than any released SQL, which keeps an unknown one out of memory.
const maxSQLBytes = 16 << 20

// knownSQL returns the run's SQL if it is one that assay released, and so is safe to run.
func (c *checker) knownSQL() (stored duck.Script, known bool) {
	entries, _ := fs.ReadDir(c.run.Files, layout.SQL)
	var size int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	if size > maxSQLBytes {
		c.fail("SQL", layout.SQL+" is larger than any SQL that assay has released")
		return nil, false
	}
	stored, err := duck.ReadScript(c.run.Files, layout.SQL)
	if err != nil {
		c.fail("SQL", strings.ReplaceAll(err.Error(), c.run.Files.Location(".")+"/", ""))
		return nil, false
	}
	switch method, released := c.options.Released[stored.Hash()]; {
	case released && method == c.run.Method:
		c.say("SQL", "ok", "%.12s is SQL that assay released", stored.Hash())
		return stored, true
	case released:
		c.fail("SQL", fmt.Sprintf("%s is the SQL of method %d, but the run is of method %d", layout.SQL, method, c.run.Method))
		return nil, false
	}
	problem := fmt.Sprintf("%s (%.12s) is not SQL that this assay knows: it was edited, or a newer or unreleased assay wrote it", layout.SQL, stored.Hash())
	var differing []string
	for _, file := range stored {
		if !slices.Contains(c.options.Own, file) {
			differing = append(differing, file.Name)
		}
	}
	if differing != nil {
		problem += "; it differs from this assay's in " + strings.Join(differing[:min(len(differing), 5)], ", ")
	}
	c.fail("SQL", problem)
	return nil, false
}
