// Package layout has every name inside a store, and says which files count. It reads and writes nothing.
// Names use slashes, as those of io/fs do. docs/format.md draws the tree.
package layout

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// Names from the top of a store.
const (
	// NoCommit is the folder of the runs whose inputs are in no commit.
	NoCommit  = "no-commit"
	GitIgnore = ".gitignore"
	// Changes is the change log, with a file for each entry. An exported run has one too.
	Changes = "changes"
	// Locks lie outside the runs, which hold only what their manifests list.
	Locks = ".locks"
)

// Run is a run's folder.
func Run(commit, runID string) string { return commit + "/" + runID }

// RunID is the id that a run's folder is named by.
func RunID(folder string) string { return path.Base(folder) }

// StoreOf splits the location of a run, a clean path or a URL, into that of the store that it would lie in and its folder there.
func StoreOf(location string) (store, folder string) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		scheme, rest = "", location
	} else if scheme += "://"; strings.Count(rest, "/") < 2 {
		return location, "."
	}
	store = path.Dir(path.Dir(rest))
	return scheme + store, path.Clean(strings.TrimPrefix(strings.TrimPrefix(rest, store), "/"))
}

// MayHoldRuns reports whether a folder at the top of a store is a commit's.
func MayHoldRuns(name string) bool { return name != Changes && !IsHidden(name) }

// IsHidden reports whether a folder's entry is one that readers pass over, such as a run that is still being begun.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") }

// Lock is held while a run goes on.
func Lock(runID string) string { return Locks + "/" + runID }

// Spool is the folder through which a run's batch jobs are directed.
func Spool(runID string) string { return ".jobs/" + runID }

// Report is the page that is left beside a run.
func Report(runID string) string { return runID + "-report.html" }

// SheetToFill is the copy of a run's score sheet that people edit.
func SheetToFill(runID string) string { return runID + "-sheet.csv" }

// Change is an entry of the change log.
func Change(id string) string { return Changes + "/" + id + ".json" }

// IsChange reports whether a name is that of an entry of the change log.
func IsChange(name string) bool {
	is, _ := path.Match(Change("*"), name)
	return is
}

// Names from the top of a run.
const (
	Readme    = "README.txt"
	Signature = "signature.sig"
	// OtherRuns lies in the change log, all of which the README of every release has the signature cover.
	OtherRuns = Changes + "/other-runs.jsonl"
	Info      = "data/run.json"
	Sheet     = "data/sheet.csv"
	Raw       = "data/raw"
	Inherited = "data/inherited"
	SQL       = "data/sql"
	Tables    = "data/tables"
	Logs      = "data/logs"
	// Interim has some of the steps between the raw rows and the tables, so that a what-if need not take them again.
	Interim = "data/interim"
	// Copied has the raw files of reused cells. Like Inherited it sorts before Raw, so that a cell's files are listed in order.
	Copied = "data/copied"
	// Copies has the experiment's files as they were run.
	Copies = "data/" + copies
)

// Names from a run's data folder, which is how run.json gives them.
const (
	Resolved = "source/resolved.json"
	Withheld = "source/withheld.json"
	copies   = "source/files"
)

// Data turns a name from a run's data folder into one from its top.
func Data(name string) string { return path.Join("data", name) }

// AddedByExport accepts the files that lie in an exported run outside its manifests, so that its digest never changes.
func AddedByExport(name string) bool { return IsChange(name) || name == OtherRuns || name == Signature }

// SQLFile is one of the files that derive a run's tables.
func SQLFile(name string) string { return SQL + "/" + name }

// ServerLog is what a cell's server printed.
func ServerLog(cell string) string { return Logs + "/" + CellKey(cell) + ".log" }

// JobLog is one of a batch job's logs.
func JobLog(job, name string) string { return Logs + "/job-" + job + "/" + name }

var (
	unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9_./-]`)
	unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

// CopyOf names, from the data folder, a run's copy of an input with the given path and role.
func CopyOf(source, role string) string {
	if role == "scores" {
		return "source/scores" + unsafeInPath.ReplaceAllString(path.Ext(source), "_")
	}
	return copies + "/" + unsafeInPath.ReplaceAllString(strings.ReplaceAll(source, "../", "up/"), "_")
}

// IsCopy reports whether a name is one that CopyOf could give.
func IsCopy(name string) bool { return fs.ValidPath(name) && strings.HasPrefix(name, "source/") }

// CellKey starts the name of each file of a cell. The hash keeps apart names that are long, or differ only in case.
func CellKey(cell string) string {
	readable := unsafeInName.ReplaceAllString(cell, "_")
	sum := sha256.Sum256([]byte(cell))
	return fmt.Sprintf("%s-%x", readable[:min(len(readable), 100)], sum[:6])
}
