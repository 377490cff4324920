package duck

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// File is one SQL file.
type File struct{ Name, Text string }

// Script is SQL files in the order in which they run.
type Script []File

// ReadScript reads every file of a folder, in name order.
func ReadScript(fsys fs.FS, dir string) (Script, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	var script Script
	for _, entry := range entries {
		text, err := fs.ReadFile(fsys, dir+"/"+entry.Name())
		if err != nil {
			return nil, err
		}
		script = append(script, File{entry.Name(), string(text)})
	}
	return script, nil
}

// Hash identifies the script as a whole. It is what `sha256sum *.sql | sha256sum` prints.
func (s Script) Hash() string {
	sum := sha256.New()
	for _, file := range s {
		fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256([]byte(file.Text)), file.Name)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

var (
	published = regexp.MustCompile(`(?m)^create table (\w+)`)
	created   = regexp.MustCompile(`(?m)^create (?:temp )?(?:table|view|macro) (\w+)`)
	word      = regexp.MustCompile(`\w+`)
	// notNames are comments, strings and the aliases of columns.
	notNames = regexp.MustCompile(`--.*|'[^']*'|\bas \w+,`)
)

// Tables names the tables that the script publishes: those that are not temporary.
func (s Script) Tables() []string {
	var names []string
	for _, file := range s {
		for _, match := range published.FindAllStringSubmatch(file.Text, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// statements gives each statement as a file of its own. A statement ends with a semicolon at the end of a line.
func (s Script) statements() Script {
	var all Script
	for _, file := range s {
		for text := range strings.SplitAfterSeq(file.Text, ";\n") {
			if strings.TrimSpace(text) != "" {
				all = append(all, File{file.Name, text})
			}
		}
	}
	return all
}

// Index knows what each statement of a script makes and what it mentions.
type Index []indexed

type indexed struct {
	File
	makes    string
	mentions []string
}

// Index reads the script once, for many queries.
func (s Script) Index() Index {
	var index Index
	for _, statement := range s.statements() {
		if match := created.FindStringSubmatch(statement.Text); match != nil {
			index = append(index, indexed{statement, match[1], mentions(statement.Text)})
		}
	}
	return index
}

func mentions(sql string) []string {
	return word.FindAllString(strings.ToLower(notNames.ReplaceAllString(sql, " ")), -1)
}

// For keeps the statements that a query needs, directly or through one another.
func (index Index) For(query string) Script {
	needed := map[string]bool{}
	need := func(names []string) {
		for _, name := range names {
			needed[name] = true
		}
	}
	need(mentions(query))
	var kept Script
	for _, statement := range slices.Backward(index) {
		if needed[statement.makes] {
			kept = append(kept, statement.File)
			need(statement.mentions)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Making keeps the files that create the given names, for a database that already has what they read.
func (s Script) Making(names ...string) Script {
	return slices.DeleteFunc(slices.Clone(s), func(file File) bool {
		return !slices.ContainsFunc(created.FindAllStringSubmatch(file.Text, -1), func(match []string) bool { return slices.Contains(names, match[1]) })
	})
}

// Run runs a script.
func (db *DB) Run(ctx context.Context, script Script) error {
	for _, file := range script {
		if err := db.Exec(ctx, file.Text); err != nil {
			return fmt.Errorf("sql/%s: %w", file.Name, err)
		}
	}
	return nil
}
