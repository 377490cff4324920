package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/signers"
	"assay/internal/lib/words"
)

// AuditOptions are what an auditor knows apart from the run. Each may be empty.
type AuditOptions struct {
	// Signers is the path of an OpenSSH allowed-signers file. With it, a run that none of them signed fails.
	Signers string
	// Digest is the run's digest in hex, as export printed it.
	Digest string
	// Repository is a folder inside a checkout that may hold the run's commit.
	Repository string
}

// Finding is one line of an audit.
type Finding struct {
	Subject string
	// Status is "ok", "failed", "skipped" or "warning" for a check, and "answered" or "missing" on the checklist.
	Status string
	Detail string
}

// Audit is what was found of one run.
type Audit struct {
	// RunID is empty if the run is too damaged to tell.
	RunID  string
	Checks []Finding
	// Checklist is what must travel with a result. It is answered only for a run that passes.
	Checklist []Finding
}

// Passed reports whether no check failed.
func (a *Audit) Passed() bool {
	return !slices.ContainsFunc(a.Checks, func(f Finding) bool { return f.Status == "failed" })
}

// maxProblems bounds the lines of one check, so that wholesale damage does not bury the other checks.
const maxProblems = 20

type auditor struct {
	Audit
	run     *Run
	options AuditOptions
	signers signers.List
}

func (a *auditor) say(subject, status, format string, args ...any) {
	a.Checks = append(a.Checks, Finding{subject, status, fmt.Sprintf(format, args...)})
}

// judge records each problem, or else what was found to hold. It reports whether there was no problem.
func (a *auditor) judge(subject string, problems []string, holds string) bool {
	if len(problems) == 0 {
		a.say(subject, "ok", "%s", holds)
	}
	for i, problem := range problems {
		if i == maxProblems {
			a.say(subject, "failed", "and %d more", len(problems)-i)
			break
		}
		a.say(subject, "failed", "%s", strings.ReplaceAll(problem, a.run.dir+"/", ""))
	}
	return len(problems) == 0
}

var hexDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Audit checks the run that Open would find, with no network. Damage, even such as keeps the run from being
// opened, is a failed check; an error means that the audit could not be made.
func (s *Store) Audit(ctx context.Context, ref string, options AuditOptions) (*Audit, error) {
	options.Digest = strings.ToLower(strings.TrimSpace(options.Digest))
	if options.Digest != "" && !hexDigest.MatchString(options.Digest) {
		return nil, errors.New("a digest is 64 hexadecimal digits, as `assay export` prints it")
	}
	a := &auditor{options: options}
	if err := a.readSigners(); err != nil {
		return nil, err
	}
	run, err := s.Open(ref)
	if err != nil {
		if fault := s.faultOf(ref, err); fault != nil {
			a.say("files", "failed", "%v", fault)
			return &a.Audit, nil
		}
		return nil, err
	}
	defer run.Close()
	a.run, a.RunID = run, run.Info.RunID
	if err := cmp.Or(a.check(ctx), context.Cause(ctx)); err != nil {
		return nil, err
	}
	return &a.Audit, nil
}

// faultOf returns what is wrong with the run that ref names, or nil if Open failed for another reason.
func (s *Store) faultOf(ref string, openErr error) error {
	if fault, ok := errors.AsType[damage](openErr); ok {
		return fault
	}
	folders := []string{ref}
	if _, err := os.Stat(ref); err != nil || ref == "latest" {
		folders = nil
		all, _ := fs.Glob(os.DirFS(s.dir), "[^.]*/[^.]*")
		slices.SortFunc(all, func(a, b string) int { return cmp.Compare(filepath.Base(b), filepath.Base(a)) })
		for _, folder := range all {
			if id := filepath.Base(folder); ref == "" || ref == "latest" || strings.HasPrefix(id, ref) || strings.HasSuffix(id, ref) || strings.HasPrefix(folder, ref) {
				folders = append(folders, filepath.Join(s.dir, folder))
			}
		}
	}
	for _, folder := range folders {
		if _, err := os.Lstat(filepath.Join(folder, bag.Declaration)); err == nil {
			if _, err := s.openFolder(folder, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *auditor) check(ctx context.Context) error {
	if !a.run.Sealed() {
		a.say("files", "failed", "%s is missing: the run is damaged, or it is not finished and can be resumed", bag.TagManifest)
		return nil
	}
	contents := bag.Check(a.run.dir, travelsLoose)
	if a.judge("files", contents.Problems, words.Plural(len(contents.Files), "file")+" as sealed, and no other") {
		if err := a.contents(ctx, contents.Files); err != nil {
			return err
		}
		a.vouching()
	} else {
		a.say("the rest", "skipped", "damaged files are not read; get another copy of the run")
	}
	for _, change := range a.run.Retractions {
		a.say("retraction", "warning", "%s", change.caveat(a.RunID))
	}
	if !a.Passed() {
		return nil
	}
	items, err := a.run.checklist(ctx)
	for _, item := range items {
		status := "answered"
		if item.Answer == "" {
			status = "missing"
		}
		a.Checklist = append(a.Checklist, Finding{item.Question, status, item.Answer})
	}
	return err
}

// contents holds what the files say against one another.
func (a *auditor) contents(ctx context.Context, files []string) error {
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if stored, ok := a.knownSQL(); !ok {
		a.say("tables", "skipped", "SQL that assay does not know is not run")
	} else if a.rederive(ctx, db, stored) {
		a.rawRows(ctx, db, files)
		a.tables(ctx, db, stored.Tables())
		a.scores(ctx, db)
	}
	a.sources()
	return nil
}
