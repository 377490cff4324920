package artifacts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/audit"
	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/signers"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/lib/interrupt"
)

// Export writes the run, its retractions and a list of its store's other runs of the experiment as a .tar.gz, and returns
// the run's digest. The same run and store give the same bytes. The archive is signed if there is a signer; a signature that the run came with is left out.
func (r *Run) Export(ctx context.Context, w io.Writer, signer ssh.Signer) (digest string, err error) {
	folder, files, err := r.sealedFiles(ctx)
	if err != nil {
		return "", err
	}
	// Dropping a broken signature would hide what broke it.
	if _, err := audit.SignedBy(folder); err != nil {
		return "", fmt.Errorf("run %s is damaged: %w", r.Info.RunID, err)
	}
	if digest, err = bag.Digest(folder); err != nil {
		return "", err
	}
	loose, sums := map[string][]byte{}, map[string]string{bag.TagManifest: digest}
	for _, change := range r.Retractions {
		name, content := change.file()
		loose[name], sums[name] = content, fmt.Sprintf("%x", sha256.Sum256(content))
	}
	others, err := r.otherRuns()
	if err != nil {
		return "", err
	}
	if list := others.file(); list != nil {
		loose[layout.OtherRuns], sums[layout.OtherRuns] = list, fmt.Sprintf("%x", sha256.Sum256(list))
	}
	if signer != nil {
		if loose[layout.Signature], err = signers.Sign(signer, sums); err != nil {
			return "", fmt.Errorf("signing: %w", err)
		}
	}
	parcel := bag.Parcel{Name: r.Info.RunID, Time: r.Info.StartedAt, Bag: folder, Files: files, Loose: loose}
	return digest, bag.Pack(ctx, w, parcel, bag.Standard)
}

// damage is a fault of a run or an archive, as opposed to one of the machine that reads it.
type damage struct{ error }

func (s *Store) openArchive(file string, size int64, changes []Retraction) (_ *Run, err error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	temp, err := interrupt.MkdirTemp("assay-archive-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			interrupt.RemoveAll(temp)
		}
	}()
	dir, err := bag.Unpack(f, size, temp, bag.Standard)
	if _, onDisk := errors.AsType[*durable.Error](err); onDisk {
		return nil, fmt.Errorf("unpacking %s (TMPDIR says where): %w", file, err)
	} else if err != nil {
		return nil, damage{fmt.Errorf("%s cannot be opened as an exported run: %w", file, err)}
	}
	r, err := s.openRun(storage.Folder(dir), changes)
	if err != nil {
		return nil, damage{errors.New(strings.NewReplacer(dir+"/", file+": ", dir, file).Replace(err.Error()))}
	}
	if !r.Sealed() {
		return nil, damage{fmt.Errorf("%s is damaged: %s is missing", file, bag.TagManifest)}
	}
	r.unpacked = temp
	return r, nil
}
