package artifacts

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/layout"
)

func TestAnArchiveListsTheOtherRunsOfItsExperiment(t *testing.T) {
	specimen, store := opened(t, specimenArchive(t)), emptyStore(t)
	succeed(t, os.CopyFS(filepath.Join(store.location(), specimenCommit, specimen.Info.RunID), os.DirFS(specimen.Dir())))
	run, err := store.Open(specimen.Info.RunID)
	succeed(t, err)
	defer run.Close()
	alone, digest := exported(t, run, nil)
	if !bytes.Equal(alone, specimenArchive(t)) {
		t.Error("with no other run, the archive has changed")
	}
	ids := map[string]string{}
	for _, experiment := range []string{"specimen", "another"} {
		w, err := store.create(Info{Experiment: experiment}, specimenDeclaration(), nil, nil)
		succeed(t, err)
		ids[experiment] = w.Info.RunID
		w.Close()
	}
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	succeed(t, err)
	archive, sameDigest := exported(t, run, signer)
	if sameDigest != digest {
		t.Error("the list has changed the digest")
	}
	text, passed := audited(t, savedArchive(t, archive), AuditOptions{})
	if !passed || !strings.Contains(text, "held 1 other run of specimen") || !strings.Contains(text, ids["specimen"]+" (") || strings.Contains(text, ids["another"]) {
		t.Errorf("the audit says:\n%s", text)
	}
	if again, _ := exported(t, opened(t, archive), signer); !bytes.Equal(again, archive) {
		t.Error("exported again, the archive has lost its list")
	}
	f := forger{t, opened(t, archive).Dir()}
	f.remove(layout.OtherRuns)
	auditSays(t, f.dir, AuditOptions{}, false, "ok files", "failed signature", "skipped other runs: none is listed")
}
