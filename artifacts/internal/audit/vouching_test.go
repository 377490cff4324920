package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/signers"
	"assay/artifacts/internal/storage"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keyAndList makes a key, and an allowed-signers file that has only that key.
func keyAndList(t *testing.T, seed byte) (ssh.Signer, string) {
	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32)))
	succeed(t, err)
	list := filepath.Join(t.TempDir(), "allowed_signers")
	succeed(t, os.WriteFile(list, append([]byte("author@example.com "), ssh.MarshalAuthorizedKey(signer.PublicKey())...), 0o644))
	return signer, list
}

func TestOnlyAnAllowedSignatureOfTheSameFilesVouches(t *testing.T) {
	signer, list := keyAndList(t, 1)
	_, strangers := keyAndList(t, 2)
	change := layout.Change("1")
	for name, c := range map[string]struct {
		// file is given the content after signing, or is removed if there is none.
		file, content, signers, want string
	}{
		"no list":               {"", "", "", "warning it holds for the key"},
		"a stranger's":          {"", "", strangers, "is not on the list"},
		"stripped signature":    {layout.Signature, "", list, "failed signature.sig is missing"},
		"garbled signature":     {layout.Signature, "x", "", "failed signature.sig is not"},
		"stripped retraction":   {change, "", "", "failed signature.sig does not hold"},
		"softened retraction":   {change, "the card was fine", list, "failed signature.sig does not hold"},
		"edited, then resealed": {bag.TagManifest, "other hashes", list, "failed signature.sig does not hold"},
	} {
		t.Run(name, func(t *testing.T) {
			run, sums := storage.Folder(t.TempDir()), map[string]string{}
			put := func(name, content string) { succeed(t, storage.PutBytes(run, name, storage.ReadOnly, []byte(content))) }
			for name, content := range map[string]string{bag.TagManifest: "hashes", change: "the card was shared"} {
				put(name, content)
				sums[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
			}
			signature, err := signers.Sign(signer, sums)
			succeed(t, err)
			put(layout.Signature, string(signature))
			if c.content != "" {
				put(c.file, c.content)
			} else if c.file != "" {
				succeed(t, run.Remove(c.file))
			}

			auditor, err := New(Options{Signers: c.signers})
			succeed(t, err)
			check := &checker{Auditor: auditor, run: Run{Files: run}}
			check.vouching()
			passed := !slices.ContainsFunc(check.findings, func(f Finding) bool { return f.Status == "failed" })
			if got := check.findings[0].Status + " " + check.findings[0].Detail; !strings.Contains(got, c.want) || passed != (name == "no list") {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if last := check.findings[len(check.findings)-1]; !strings.HasPrefix(last.Detail, "nothing") {
				t.Errorf("vouched by %s", last.Detail)
			}
		})
	}
}
