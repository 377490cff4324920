package layout

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
)

const (
	parquet      = ".parquet"
	declaredStem = "declared"
	emptyStem    = "empty"
)

// Files are the names of Parquet files, by table.
type Files = map[string][]string

// Folder is where the table's files lie in Raw, Inherited or Copied.
func (t RawTable) Folder(parent string) string { return parent + "/" + t.Name }

func (t RawTable) file(stem string) string { return t.Folder(Raw) + "/" + stem + parquet }

// FirstFile is written as a run begins. It has the declared rows, or else none, so that every table has a file.
func (t RawTable) FirstFile() string {
	if t.Written == WithRun {
		return t.file(declaredStem)
	}
	return t.file(emptyStem)
}

// SchemaFile has no rows, and gives a run the columns that the table has gained since the run began.
// Each set of columns has its own name, so that no file is ever replaced.
func (t RawTable) SchemaFile(columns []string) string {
	sum := sha256.Sum256([]byte(strings.Join(columns, ",")))
	return t.file(fmt.Sprintf("%s.%x", emptyStem, sum[:4]))
}

// File has the rows of one trial or event of a cell.
func (t RawTable) File(cell string, number int64) string { return t.file(numbered(cell, number)) }

// Revision is a file of a table that is written AfterTrial.
func (t RawTable) Revision(cell string, trial, revision int64) string {
	return t.file(fmt.Sprintf("%s.%03d", numbered(cell, trial), revision))
}

func numbered(cell string, number int64) string { return fmt.Sprintf("%s.%06d", CellKey(cell), number) }

// OfTrial picks one trial's files.
func OfTrial(names []string, cell string, trial int64) (picked []string) {
	prefix := numbered(cell, trial) + "."
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), prefix) {
			picked = append(picked, name)
		}
	}
	return picked
}

// Owner is the CellKey of the cell that wrote a raw file, or "" if the file is the whole run's.
func Owner(name string) string {
	key, _, _ := strings.Cut(path.Base(name), ".")
	if key == declaredStem || key == emptyStem {
		return ""
	}
	return key
}

// Inherit is the name that a derived run gives to a raw file of its parent.
func Inherit(table, name string) string {
	if strings.HasPrefix(name, Copied+"/") {
		return name
	}
	return Inherited + "/" + table + "/" + path.Base(name)
}

// Copy is the name that a run gives to a raw file of a cell that it reuses.
func Copy(table, name string) string { return Copied + "/" + table + "/" + path.Base(name) }

// GlobbedAs names the table that stock DuckDB would read a file into, since the stored SQL finds raw files by a pattern.
func GlobbedAs(name string) (table string, found bool) {
	found, _ = path.Match("data/*/*/*"+parquet, name)
	return path.Base(path.Dir(name)), found
}

// RawFiles picks the raw files out of a run's names, and keeps their order. Orphans are those that do not count,
// because a crash came between them and the file that completes them.
func RawFiles(names []string) (counted Files, orphans []string) {
	present := make(map[string]bool, len(names))
	for _, name := range names {
		present[name] = true
	}
	counted = Files{}
	for _, name := range names {
		folder := path.Dir(name)
		parent, tableName := path.Dir(folder), path.Base(folder)
		if parent != Raw && parent != Inherited && parent != Copied || !strings.HasSuffix(name, parquet) {
			continue
		}
		table, _ := RawTableNamed(tableName)
		if last := table.CompletedBy(); last != "" && Owner(name) != "" && !present[parent+"/"+last+"/"+path.Base(name)] {
			orphans = append(orphans, name)
		} else {
			counted[tableName] = append(counted[tableName], name)
		}
	}
	return counted, orphans
}

// Table is the file of a derived table.
func Table(name string) string { return Tables + "/" + name + parquet }

// TableFiles picks the derived tables out of a run's names.
func TableFiles(names []string) Files { return filesIn(Tables, names) }

// InterimTable is the file of a step that the SQL does not publish.
func InterimTable(name string) string { return Interim + "/" + name + parquet }

// InterimFiles picks those out of a run's names.
func InterimFiles(names []string) Files { return filesIn(Interim, names) }

func filesIn(folder string, names []string) Files {
	files := Files{}
	for _, name := range names {
		if table, ok := strings.CutSuffix(path.Base(name), parquet); ok && path.Dir(name) == folder {
			files[table] = []string{name}
		}
	}
	return files
}
