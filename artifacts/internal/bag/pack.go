package bag

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Parcel is what goes into an archive.
type Parcel struct {
	// Name is the one folder at the top of the archive.
	Name string
	// Time is given to every file, so that the same parcel always packs to the same bytes.
	Time time.Time
	// Files are paths under Dir.
	Dir   string
	Files []string
	// Loose are further files, by path.
	Loose map[string][]byte
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}

// Pack writes a .tar.gz. It fails if Unpack would refuse the result under the same limits.
func Pack(ctx context.Context, w io.Writer, p Parcel, limits Limits) error {
	packed := &counter{Writer: w}
	zipped := gzip.NewWriter(packed)
	unpacked := &counter{Writer: zipped}
	out := tar.NewWriter(unpacked)
	paths := slices.Concat(p.Files, slices.Collect(maps.Keys(p.Loose)))
	slices.Sort(paths)
	for _, path := range paths {
		if err := cmp.Or(context.Cause(ctx), p.add(out, path)); err != nil {
			return err
		}
	}
	if err := cmp.Or(out.Close(), zipped.Close()); err != nil {
		return err
	}
	if err := limits.allow(len(paths), unpacked.n, packed.n); err != nil {
		return fmt.Errorf("the archive could not be opened again, since %w; share the run's folder instead", err)
	}
	return nil
}

func (p Parcel) add(out *tar.Writer, path string) error {
	loose, isLoose := p.Loose[path]
	size, content := int64(len(loose)), io.Reader(bytes.NewReader(loose))
	if !isLoose {
		f, err := os.Open(filepath.Join(p.Dir, path))
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		size, content = info.Size(), f
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: p.Name + "/" + path, Size: size, Mode: 0o644, ModTime: p.Time.Truncate(time.Second), Format: tar.FormatPAX}
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(out, content)
	return err
}
