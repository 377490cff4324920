package artifacts

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/internal/lib/testenv"
)

func shell(t *testing.T, dir, commands string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", commands, err, out)
	}
	return string(out)
}

func needPrograms(t *testing.T, names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(name + " is not installed")
		}
	}
}

// untarred unpacks with the stock tool, and returns the bag's folder.
func untarred(t *testing.T, archive []byte) string {
	needPrograms(t, "tar")
	dir := t.TempDir()
	return filepath.Join(dir, strings.TrimSpace(shell(t, dir, `tar xzf "$ARCHIVE"; ls`, "ARCHIVE="+savedArchive(t, archive))))
}

// readmeStep is the commands of one numbered step of a bag's README.txt.
func readmeStep(t *testing.T, dir, number string) string {
	_, step, _ := strings.Cut(string(forger{t, dir}.read("README.txt")), "\n"+number+". ")
	var commands string
	for line := range strings.Lines(step) {
		if command, ok := strings.CutPrefix(line, "    "); ok {
			commands += command
		} else if commands != "" && line != "\n" {
			break
		}
	}
	if commands == "" {
		t.Fatalf("step %s has no commands", number)
	}
	return commands
}

func keyAndList(t *testing.T, key any) (ssh.Signer, string) {
	signer, err := ssh.NewSignerFromKey(key)
	succeed(t, err)
	list := filepath.Join(t.TempDir(), "allowed_signers")
	succeed(t, os.WriteFile(list, append([]byte("author@example.com "), ssh.MarshalAuthorizedKey(signer.PublicKey())...), 0o644))
	return signer, list
}

func seededKey() any { return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32)) }

const retractionID = "01900000-0000-7000-8000-000000000000"

func retractedSpecimen(t *testing.T) *Run {
	run := opened(t, specimenArchive(t))
	run.Retractions = []Retraction{{ID: retractionID, RunID: run.Info.RunID, At: time.Date(2026, 2, 3, 0, 0, 0, 0, time.UTC), Why: "the card was shared"}}
	return run
}

func TestExportGivesTheSameBytes(t *testing.T) {
	first, digest := exported(t, retractedSpecimen(t), nil)
	signer, _ := keyAndList(t, seededKey())
	signed, _ := exported(t, opened(t, first), signer)
	run := opened(t, signed)
	succeed(t, os.Chtimes(filepath.Join(run.Dir(), "bagit.txt"), time.Unix(1, 0), time.Unix(1, 0)))
	if again, sameDigest := exported(t, run, nil); !bytes.Equal(first, again) || digest != sameDigest {
		t.Error("exporting an archive gave other bytes")
	}
	if len(run.Retractions) != 1 || run.Status() != "retracted" {
		t.Errorf("the retraction did not travel: %v", run.Retractions)
	}
}

func TestExportRefusesDamagedAndUnfinishedRuns(t *testing.T) {
	for file, want := range map[string]string{"data/tables/cold.parquet": "cold.parquet is missing", "tagmanifest-sha256.txt": "not finished"} {
		run := opened(t, specimenArchive(t))
		forger{t, run.Dir()}.remove(file)
		if _, err := run.Export(context.Background(), io.Discard, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: %v, want %q", file, err, want)
		}
	}
}

func TestStockToolsFollowTheReadme(t *testing.T) {
	needPrograms(t, "sha256sum", "ssh-keygen")
	ecdsaKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	succeed(t, err)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	succeed(t, err)
	runs := []*Run{retractedSpecimen(t), opened(t, specimenArchive(t))}
	for i, key := range []any{seededKey(), ecdsaKey, rsaKey} {
		signer, list := keyAndList(t, key)
		archive, digest := exported(t, runs[i%2], signer)
		dir := untarred(t, archive)
		shell(t, dir, readmeStep(t, dir, "1"))
		if out := shell(t, dir, readmeStep(t, dir, "2")); !strings.HasPrefix(out, digest) {
			t.Errorf("sha256sum gives %s, and export %s", out, digest)
		}
		if out := shell(t, dir, readmeStep(t, dir, "3"), "SIGNERS="+list, "SIGNER=author@example.com"); !strings.HasPrefix(out, "Good") {
			t.Errorf("%T: %s", key, out)
		}
	}
}

func TestStockDuckDBAndBagitAcceptTheArchive(t *testing.T) {
	python := testenv.Need(t, "ASSAY_PYTHON", "Python with duckdb and bagit")
	signer, _ := keyAndList(t, seededKey())
	archive, _ := exported(t, retractedSpecimen(t), signer)
	dir, path := untarred(t, archive), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH")
	shell(t, dir, "python3 -m bagit --validate .", path)
	out := shell(t, dir, readmeStep(t, dir, "5"), path)
	for _, table := range today.script.Tables() {
		if !strings.Contains("\n"+out, "\n"+table+" is the same") {
			t.Errorf("%s was not compared:\n%s", table, out)
		}
	}
}

func TestSignatures(t *testing.T) {
	signer, list := keyAndList(t, seededKey())
	archive, _ := exported(t, retractedSpecimen(t), signer)
	auditSays(t, savedArchive(t, archive), AuditOptions{Signers: list}, true,
		"ok vouched by: the signature of author@example.com", "warning retraction: retracted on 2026-02-03: the card was shared")

	change := "changes/" + retractionID + ".json"
	stripped := opened(t, archive)
	forger{t, stripped.Dir()}.remove(change)
	if _, err := stripped.Export(context.Background(), io.Discard, nil); err == nil {
		t.Error("export hid a broken signature")
	}
}

func TestArchivesLeaveNothingBehind(t *testing.T) {
	archive := specimenArchive(t)
	whole, cut, text := savedArchive(t, archive), savedArchive(t, archive[:len(archive)/2]), savedArchive(t, []byte("text"))
	store, temp := emptyStore(t), t.TempDir()
	t.Setenv("TMPDIR", temp)
	run, err := store.Open(whole)
	succeed(t, err)
	run.Close()
	auditSays(t, cut, AuditOptions{}, false, "cut short")
	auditSays(t, text, AuditOptions{}, false, "not a .tar.gz")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
