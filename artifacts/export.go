package artifacts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/bag"
	"assay/internal/lib/durable"
)

const (
	signatureFile = "signature.sig"
	// namespace keeps a signature made for another purpose from passing as a run's.
	namespace         = "assay"
	maxSignatureBytes = 1 << 20
)

// Export writes the run and its retractions as a .tar.gz, and returns the run's digest. The same run gives the
// same bytes. The archive is signed if there is a signer; a signature that the run came with is left out.
func (r *Run) Export(ctx context.Context, w io.Writer, signer ssh.Signer) (digest string, err error) {
	files, err := r.sealedFiles()
	if err != nil {
		return "", err
	}
	// Dropping a broken signature would hide what broke it.
	if _, err := r.signedBy(); err != nil {
		return "", fmt.Errorf("run %s is damaged: %w", r.Info.RunID, err)
	}
	if digest, err = bag.Digest(r.dir); err != nil {
		return "", err
	}
	loose, sums := map[string][]byte{}, map[string]string{bag.TagManifest: digest}
	for _, change := range r.Retractions {
		name, content := change.file()
		loose[changesDir+"/"+name], sums[changesDir+"/"+name] = content, fmt.Sprintf("%x", sha256.Sum256(content))
	}
	if signer != nil {
		signature, err := sshsig.Sign(statement(sums), signer, sshsig.HashSHA512, namespace)
		if err != nil {
			return "", fmt.Errorf("signing: %w", err)
		}
		loose[signatureFile] = sshsig.Armor(signature)
	}
	parcel := bag.Parcel{Name: r.Info.RunID, Time: r.Info.StartedAt, Dir: r.dir, Files: files, Loose: loose}
	return digest, bag.Pack(ctx, w, parcel, bag.Standard)
}

// statement is what gets signed: sha256sum's lines for the change log and the tag manifest, in name order.
func statement(sums map[string]string) io.Reader {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		fmt.Fprintf(&text, "%s  %s\n", sums[name], name)
	}
	return &text
}

// signedBy returns the key whose signature holds for the run, or nil if there is no signature.
// It is for a folder that bag.Check has found to hold only regular files.
func (r *Run) signedBy() (ssh.PublicKey, error) {
	f, err := os.Open(filepath.Join(r.dir, signatureFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	armored, err := io.ReadAll(io.LimitReader(f, maxSignatureBytes))
	if err != nil {
		return nil, err
	}
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, fmt.Errorf("%s is not an OpenSSH signature: %w", signatureFile, err)
	}
	names, _ := fs.Glob(os.DirFS(r.dir), changesDir+"/*.json")
	sums := map[string]string{}
	for _, name := range append(names, bag.TagManifest) {
		if sums[name], err = durable.Hash(filepath.Join(r.dir, name)); err != nil {
			return nil, err
		}
	}
	if sshsig.Verify(statement(sums), signature, signature.PublicKey, signature.HashAlgorithm, namespace) != nil {
		return nil, fmt.Errorf("%s does not hold: %s or the change log (%s/) was changed after signing", signatureFile, bag.TagManifest, changesDir)
	}
	return signature.PublicKey, nil
}
