// Package audit checks a sealed run: its files against their hashes, and its tables and scores against
// what its raw rows give. It trusts nothing that the run holds, and needs no network.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/signers"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/words"
)

// Run is a run's files, and what its run.json says.
type Run struct {
	Files storage.Backend

	ID, Commit, Experiment, Parent string
	Ancestors, Reused              []string
	Dirty                          bool
	StartedAt                      time.Time
	Method, Seed                   int64
	Sources                        []Source
}

// Source is an input of a run, as run.json has it.
type Source struct {
	Path, Role, SHA256, RepoPath, Stored string
	Redacted                             bool
}

// Options are what is known apart from the run. The first three may be empty.
type Options struct {
	// Signers is the path of an allowed-signers file, Digest is in hex, and Repository is a folder of a checkout.
	Signers, Digest, Repository string
	// Released has the method of each SQL that may be run, by its hash.
	Released map[string]int64
	// Own is this program's SQL. It serves only to say where a run's differs.
	Own duck.Script
}

// Finding is the outcome of a check: "ok", "failed", "skipped" or "warning".
type Finding struct{ Subject, Status, Detail string }

// Auditor checks runs against one set of options.
type Auditor struct {
	options Options
	signers signers.List
}

var hexDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// New refuses options that cannot be used.
func New(options Options) (*Auditor, error) {
	options.Digest = strings.ToLower(strings.TrimSpace(options.Digest))
	if options.Digest != "" && !hexDigest.MatchString(options.Digest) {
		return nil, errors.New("a digest is 64 hexadecimal digits, as `assay export` prints it")
	}
	list, err := readSigners(options.Signers)
	return &Auditor{options, list}, err
}

// Check reports damage as a finding. An error means that the audit could not be made.
// The deeper checks are those that this package cannot make.
func (a *Auditor) Check(ctx context.Context, run Run, deeper func(context.Context) ([]Finding, error)) ([]Finding, error) {
	c := &checker{Auditor: a, run: run}
	if !bag.Sealed(run.Files) {
		c.say("files", "failed", "%s is missing: the run is damaged, or it is not finished and can be resumed", bag.TagManifest)
		return c.findings, nil
	}
	contents := bag.Check(run.Files, layout.AddedByExport)
	if !c.judge("files", contents.Problems, words.Plural(len(contents.Files), "file")+" as sealed, and no other") {
		c.say("the rest", "skipped", "damaged files are not read; get another copy of the run")
		return c.findings, nil
	}
	c.files = contents.Files
	if err := c.rows(ctx); err != nil {
		return nil, err
	}
	c.sources()
	if err := c.deeper(ctx, deeper); err != nil {
		return nil, err
	}
	c.vouching()
	return c.findings, nil
}

// deeper makes the checks that take the tables, and the files' names, at their word.
func (c *checker) deeper(ctx context.Context, checks func(context.Context) ([]Finding, error)) error {
	if slices.ContainsFunc(c.findings, func(f Finding) bool {
		return f.Status == "failed" && slices.Contains([]string{"SQL", "raw rows", "tables"}, f.Subject)
	}) {
		c.say("experiment", "skipped", "rows that fail the checks above are not held against the stored experiment")
		return nil
	}
	findings, err := checks(ctx)
	c.findings = append(c.findings, findings...)
	return err
}

// checker is the audit of one run.
type checker struct {
	*Auditor
	run Run
	// files are those that the manifests list, and dir is where DuckDB finds them.
	files    []string
	dir      string
	findings []Finding
}

// rows holds what the Parquet files say against one another.
func (c *checker) rows(ctx context.Context) (err error) {
	stored, ok := c.knownSQL()
	if !ok {
		c.say("tables", "skipped", "SQL that assay does not know is not run")
		return nil
	}
	if c.dir, err = c.run.Files.Local(ctx, "."); err != nil {
		return err
	}
	counted, _ := layout.RawFiles(c.files)
	raw, rawErr := storage.LocalTables(ctx, c.run.Files, counted)
	tables, tablesErr := storage.LocalTables(ctx, c.run.Files, layout.TableFiles(c.files))
	interim, interimErr := storage.LocalTables(ctx, c.run.Files, layout.InterimFiles(c.files))
	if err := cmp.Or(rawErr, tablesErr, interimErr); err != nil {
		return err
	}
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	// The stored SQL can reach the run's Parquet files and nothing else.
	err = db.Confine(ctx, slices.Concat(slices.Concat(slices.Collect(maps.Values(raw)), slices.Collect(maps.Values(tables)), slices.Collect(maps.Values(interim)))...))
	if err == nil {
		err = db.Derive(ctx, raw, stored)
	}
	if err != nil {
		c.fail("tables", "they cannot be derived from the raw rows: "+firstLine(err))
		return nil
	}
	c.rawRows(ctx, db, counted, raw)
	c.tables(ctx, db, stored.Tables(), tables, interim)
	c.scores(ctx, db)
	c.gaps(ctx, db)
	return nil
}

// maxProblems bounds the lines of one check, so that wholesale damage does not bury the other checks.
const maxProblems = 20

func (c *checker) say(subject, status, format string, args ...any) {
	c.findings = append(c.findings, Finding{subject, status, fmt.Sprintf(format, args...)})
}

func (c *checker) fail(subject, problem string) {
	// DuckDB names a file by its whole path, which for an archive is a temporary one.
	if c.dir != "" {
		problem = strings.ReplaceAll(problem, c.dir+"/", "")
	}
	c.say(subject, "failed", "%s", problem)
}

// judge records each problem, or else what was found to hold. It reports whether there was no problem.
func (c *checker) judge(subject string, problems []string, holds string) bool {
	if len(problems) == 0 {
		c.say(subject, "ok", "%s", holds)
	}
	for _, problem := range capped(problems) {
		c.fail(subject, problem)
	}
	return len(problems) == 0
}

func capped(lines []string) []string { return words.AtMost(lines, maxProblems) }

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}
