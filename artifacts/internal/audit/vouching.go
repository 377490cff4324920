package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/signers"
	"assay/artifacts/internal/storage"
)

const maxSignatureBytes = 1 << 20

func readSigners(path string) (signers.List, error) {
	if path == "" {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	list, err := signers.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s is not an allowed-signers file: %w", path, err)
	}
	return list, nil
}

// SignedBy returns the key whose signature holds for a run's change log and tag manifest, or nil if there is no signature.
// It is for a run that bag.Check has found to hold only regular files.
func SignedBy(run storage.Backend) (ssh.PublicKey, error) {
	f, err := run.Open(layout.Signature)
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
	names, _ := fs.Glob(run, layout.Change("*"))
	if storage.Exists(run, layout.OtherRuns) {
		names = append(names, layout.OtherRuns)
	}
	sums := map[string]string{}
	for _, name := range append(names, bag.TagManifest) {
		if sums[name], err = bag.Hash(run, name); err != nil {
			return nil, err
		}
	}
	key, err := signers.Verify(armored, sums)
	if errors.Is(err, signers.ErrChanged) {
		return nil, fmt.Errorf("%s does not hold: %s or the change log (%s/) was changed after signing", layout.Signature, bag.TagManifest, layout.Changes)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not an OpenSSH signature: %w", layout.Signature, err)
	}
	return key, nil
}

// vouching says what, from outside the run, stands behind its raw rows. Every other check can be met by a forger.
func (c *checker) vouching() {
	var vouchers []string
	if names := c.signature(); names != "" {
		vouchers = append(vouchers, "the signature of "+names)
	}
	switch digest, err := bag.Digest(c.run.Files); {
	case err != nil:
		c.say("digest", "failed", "%v", err)
	case c.options.Digest == "":
		c.say("digest", "skipped", "%s (no --digest to hold it against)", digest)
	case c.options.Digest != digest:
		c.say("digest", "failed", "%s is not the digest given: this is another run, or it was changed and sealed again", digest)
	default:
		c.say("digest", "ok", "%s", digest)
		vouchers = append(vouchers, "the digest given")
	}
	if vouchers == nil {
		c.say("vouched by", "warning", "nothing: whoever held this run could have changed its raw rows and derived it all again; --signers or --digest rules that out")
	} else {
		c.say("vouched by", "ok", "%s", strings.Join(vouchers, ", and "))
	}
}

// signature returns the names of the allowed signer who signed the run, if one did.
func (c *checker) signature() string {
	switch key, err := SignedBy(c.run.Files); {
	case err != nil:
		c.say("signature", "failed", "%v", err)
	case key == nil && c.signers != nil:
		c.say("signature", "failed", "%s is missing, and --signers requires it; `assay export --sign` makes a signed archive", layout.Signature)
	case key == nil:
		c.say("signature", "skipped", "the run is not signed")
	case c.signers == nil:
		c.say("signature", "warning", "it holds for the key %s, but anyone can sign; --signers says whom you trust", ssh.FingerprintSHA256(key))
	default:
		names, err := c.signers.Allows(key, signers.Namespace, time.Now())
		if err != nil {
			c.say("signature", "failed", "the key %s %v (%s)", ssh.FingerprintSHA256(key), err, c.options.Signers)
			return ""
		}
		c.say("signature", "ok", "by %s, with the key %s", names, ssh.FingerprintSHA256(key))
		return names
	}
	return ""
}
