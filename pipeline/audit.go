package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"assay/artifacts"
	"assay/internal/lib/confined"
	"assay/internal/lib/words"
)

// Audit makes every check of Store.Audit. It also holds the run's declared rows against its stored experiment, replays its
// search, and names what it left unmeasured. The run may be anyone's, so that part is done by a copy of the calling
// program, which has bounded memory and which ends as this package is initialized.
func Audit(ctx context.Context, store *artifacts.Store, ref string, o artifacts.AuditOptions) (*artifacts.Audit, error) {
	return store.AuditWith(ctx, ref, o, func(ctx context.Context, run *artifacts.Run) ([]artifacts.Finding, error) {
		return auditInCopy(ctx, run, auditMemory)
	})
}

// auditMemory is room for a workload of twenty million rows.
const auditMemory = 4 << 30

var confinedAudit = confined.Register("assay-audit", func(dir string, emit func(artifacts.Finding)) {
	a := &auditor{emit: emit}
	if err := a.check(context.Background(), dir); err != nil {
		a.say("experiment", "failed", "the run cannot be held against it: %v", err)
	}
})

func auditInCopy(ctx context.Context, run *artifacts.Run, memory uint64) ([]artifacts.Finding, error) {
	dir, err := filepath.Abs(run.Dir())
	if err != nil {
		return nil, err
	}
	findings, err := confinedAudit.Call(ctx, dir, memory)
	if _, crashed := errors.AsType[confined.Crash](err); crashed {
		return append(findings, artifacts.Finding{Subject: "experiment", Status: "failed", Detail: "the checks against it broke off: " + words.Printable(err.Error())}), nil
	} else if errors.Is(err, confined.ErrMemory) {
		return append(findings, artifacts.Finding{Subject: "experiment", Status: "warning", Detail: "the remaining checks against it were not made: " + err.Error()}), nil
	}
	return findings, err
}

// auditor makes the checks of one run, in the copy.
type auditor struct {
	run  *artifacts.Run
	emit func(artifacts.Finding)
	// marked means that secrets were taken out of the stored experiment.
	marked bool
}

func (a *auditor) check(ctx context.Context, dir string) error {
	// The copy's own folder is an empty store.
	store, err := artifacts.NewStore(".")
	if err != nil {
		return err
	}
	if a.run, err = store.Open(dir); err != nil {
		return err
	}
	defer a.run.Close()
	if imported(a.run) {
		return a.checkImport(ctx)
	}
	e, err := a.storedExperiment()
	if e == nil {
		return err
	}
	r := &runner{selection: selection{experiment: e}}
	if err := a.checkDeclared(ctx, r); err != nil {
		return err
	}
	if err := a.sayUnmeasured(ctx, r); err != nil {
		return err
	}
	return a.replay(ctx, r)
}

func (a *auditor) say(subject, status, format string, args ...any) {
	a.emit(artifacts.Finding{Subject: subject, Status: status, Detail: words.Printable(fmt.Sprintf(format, args...))})
}

// mostLines bounds the lines of one check, and mostNamed the names in one line.
const mostLines, mostNamed = 20, 8

func (a *auditor) sayEach(subject, status string, lines []string) {
	for _, line := range words.AtMost(lines, mostLines) {
		a.say(subject, status, "%s", line)
	}
}

// judge records each problem, or else what was found to hold.
func (a *auditor) judge(subject string, problems []string, holds string) {
	if a.sayEach(subject, "failed", problems); len(problems) == 0 {
		a.say(subject, "ok", "%s", holds)
	}
}
