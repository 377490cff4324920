package artifacts

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"assay/artifacts/internal/bag"
	"assay/internal/lib/durable"
)

// damage is a fault of a run or an archive, as opposed to one of the machine that reads it.
type damage struct{ error }

func (s *Store) openArchive(file string, changes []Retraction) (_ *Run, err error) {
	stat, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a file nor a folder; save the archive to a file first", file)
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	temp, err := os.MkdirTemp("", "assay-archive-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(temp)
		}
	}()
	dir, err := bag.Unpack(f, stat.Size(), temp, bag.Standard)
	if _, onDisk := errors.AsType[*durable.Error](err); onDisk {
		return nil, fmt.Errorf("unpacking %s (TMPDIR says where): %w", file, err)
	} else if err != nil {
		return nil, damage{fmt.Errorf("%s cannot be opened as an exported run: %w", file, err)}
	}
	r, err := s.openFolder(dir, changes)
	if err != nil {
		return nil, damage{errors.New(strings.NewReplacer(dir+"/", file+": ", dir, file).Replace(err.Error()))}
	}
	if !r.Sealed() {
		return nil, damage{fmt.Errorf("%s is damaged: %s is missing", file, bag.TagManifest)}
	}
	r.unpacked = temp
	return r, nil
}

// travelsLoose accepts what an export adds to a bag. The manifests cannot list it, since the digest never changes.
func travelsLoose(name string) bool {
	isChange, _ := path.Match(changesDir+"/*.json", name)
	return isChange || name == signatureFile
}

// Verify refuses a run that is not sealed, or whose files are not those that were sealed.
func (r *Run) Verify() error {
	_, err := r.sealedFiles()
	return err
}

func (r *Run) sealedFiles() ([]string, error) {
	if !r.Sealed() {
		return nil, fmt.Errorf("run %s is not finished; resume it first", r.Info.RunID)
	}
	contents := bag.Check(r.dir, travelsLoose)
	if len(contents.Problems) > 0 {
		return nil, fmt.Errorf("run %s is damaged: %s; `assay audit` lists all that is wrong", r.Info.RunID, contents.Problems[0])
	}
	return contents.Files, nil
}
