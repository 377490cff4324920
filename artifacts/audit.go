package artifacts

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts/internal/audit"
	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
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

// releasedSQL lists the SQL that an audit may run: on each line a hash, and its method.
//
//go:embed released_sql.txt
var releasedSQL string

func releasedMethods() map[string]int64 {
	released := map[string]int64{}
	for line := range strings.Lines(releasedSQL) {
		var hash string
		var method int64
		if _, err := fmt.Sscanf(line, "%s method %d", &hash, &method); err == nil {
			released[hash] = method
		}
	}
	return released
}

// Audit checks the run that Open would find, with no network but for fetching a run from its bucket, which it does afresh.
// Damage, even such as keeps the run from being
// opened, is a failed check; an error means that the audit could not be made.
//
// It does not hold the run against its stored experiment, or replay its search, and has a skipped check that says so.
// The function Audit of package pipeline makes every check.
func (s *Store) Audit(ctx context.Context, ref string, options AuditOptions) (*Audit, error) {
	return s.AuditWith(ctx, ref, options, func(context.Context, *Run) ([]Finding, error) {
		return []Finding{{"experiment", "skipped", "Store.Audit does not hold the rows against the stored experiment, or replay the search; pipeline.Audit does"}}, nil
	})
}

// AuditWith is Audit with further checks, which are made if the run's files and tables are sound.
func (s *Store) AuditWith(ctx context.Context, ref string, options AuditOptions, further func(context.Context, *Run) ([]Finding, error)) (*Audit, error) {
	auditor, err := audit.New(audit.Options{
		Signers: options.Signers, Digest: options.Digest, Repository: options.Repository,
		Released: releasedMethods(), Own: slices.Concat(today.script, methods[1].script),
	})
	if err != nil {
		return nil, err
	}
	run, err := s.Open(ref)
	if err != nil {
		if fault := s.faultOf(ref, err); fault != nil {
			return &Audit{Checks: []Finding{{"files", "failed", fault.Error()}}}, nil
		}
		return nil, err
	}
	defer run.Close()
	storage.Distrust(run.files)
	folder, err := storage.Whole(ctx, run.files)
	if err != nil {
		return nil, err
	}
	// Every check reads the files that were hashed, whatever a bucket holds by then.
	hashed := s.newRun(run.Info, folder)
	hashed.Retractions = run.Retractions
	defer hashed.Close()
	findings, err := auditor.Check(ctx, hashed.forAudit(), func(ctx context.Context) (findings []audit.Finding, err error) {
		more, err := further(ctx, hashed)
		for _, finding := range more {
			findings = append(findings, audit.Finding(finding))
		}
		return findings, err
	})
	a := &Audit{RunID: run.Info.RunID}
	for _, finding := range findings {
		a.Checks = append(a.Checks, Finding(finding))
	}
	for _, change := range run.Retractions {
		a.Checks = append(a.Checks, Finding{"retraction", "warning", change.caveat(run.Info)})
	}
	if !slices.ContainsFunc(a.Checks, func(f Finding) bool { return f.Subject == "files" && f.Status == "failed" }) {
		others, unlisted := run.otherRuns()
		if storage.Unavailable(unlisted) {
			return nil, unlisted
		}
		a.Checks = append(a.Checks, run.otherRunsFindings(others, unlisted)...)
	}
	if err == nil && a.Passed() {
		a.Checklist, err = hashed.checklistFindings(ctx)
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	return a, nil
}

func (r *Run) forAudit() audit.Run {
	info := r.Info
	run := audit.Run{
		Files: r.files, ID: info.RunID, Commit: info.Commit, Experiment: info.Experiment, Parent: info.Parent, Ancestors: info.Ancestors, Reused: info.Reused,
		Dirty: info.Dirty, StartedAt: info.StartedAt, Method: int64(info.Method), Seed: info.Seed,
	}
	for _, s := range info.Sources {
		run.Sources = append(run.Sources, audit.Source(s))
	}
	return run
}

func (r *Run) checklistFindings(ctx context.Context) (findings []Finding, err error) {
	items, err := r.checklist(ctx)
	for _, item := range items {
		status := "answered"
		if item.Answer == "" {
			status = "missing"
		}
		findings = append(findings, Finding{item.Question, status, item.Answer})
	}
	return findings, err
}

// faultOf returns what is wrong with the run that ref names, or nil if Open failed for another reason.
func (s *Store) faultOf(ref string, openErr error) error {
	if fault, ok := errors.AsType[damage](openErr); ok {
		return fault
	} else if storage.Unavailable(openErr) {
		return nil
	}
	for _, files := range s.mayBeMeant(ref) {
		if storage.Exists(files, bag.Declaration) {
			if _, err := s.openRun(files, nil); err != nil && !storage.Unavailable(err) {
				return err
			}
		}
	}
	return nil
}

// mayBeMeant goes by the names of folders alone, newest first, since a damaged run cannot say what it is.
func (s *Store) mayBeMeant(ref string) (runs []storage.Backend) {
	if isPath(ref) {
		if _, files, err := s.locate(ref); err == nil {
			return []storage.Backend{files}
		}
		return nil
	}
	folders, _ := s.runFolders()
	slices.SortFunc(folders, func(a, b string) int { return cmp.Compare(layout.RunID(b), layout.RunID(a)) })
	for _, folder := range folders {
		if id := layout.RunID(folder); ref == latest || strings.HasPrefix(id, ref) || strings.HasSuffix(id, ref) || strings.HasPrefix(folder, ref) {
			runs = append(runs, s.files.Sub(folder))
		}
	}
	return runs
}
