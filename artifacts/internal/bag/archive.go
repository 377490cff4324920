package bag

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"assay/internal/lib/durable"
)

// Parcel is what goes into an archive.
type Parcel struct {
	// Name is the one folder at the top of the archive.
	Name string
	// Time is given to every file, so that the same parcel always packs to the same bytes.
	Time time.Time
	// Files are paths in Bag.
	Bag   fs.FS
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
		f, err := p.Bag.Open(path)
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

// Limits bound what an archive may unpack to.
type Limits struct {
	Bytes int64
	Files int
	// An archive may unpack to Expansion times its own size, or to Floor bytes if that is more.
	Expansion, Floor int64
}

// Standard are the limits that docs/format.md states.
var Standard = Limits{Bytes: 32 << 30, Files: 500_000, Expansion: 200, Floor: 64 << 20}

const (
	maxDepth     = 32
	maxPathBytes = 1024
	// maxTagBytes is room for a manifest of the most files. What lies outside data/ is read into memory.
	maxTagBytes = 128 << 20
)

func (l Limits) room(packed int64) int64 { return min(l.Bytes, max(l.Floor, l.Expansion*packed)) }

func (l Limits) allow(files int, unpacked, packed int64) error {
	switch {
	case files > l.Files:
		return fmt.Errorf("it holds more than the limit of %d files", l.Files)
	case unpacked > l.Bytes:
		return fmt.Errorf("it unpacks to more than the limit of %d MiB", l.Bytes>>20)
	case unpacked > l.room(packed):
		return fmt.Errorf("it unpacks to more than the limit of %d times its size", l.Expansion)
	}
	return nil
}

// Unpack writes the files of a .tar.gz of the given size into an empty folder, and returns the bag's folder
// there. A failure of the disk is a *durable.Error; any other is the archive's fault.
func Unpack(archive io.Reader, size int64, into string, limits Limits) (string, error) {
	zipped, err := gzip.NewReader(archive)
	if err != nil {
		return "", errors.New("it is not a .tar.gz")
	}
	// Headers and padding count as well as files do.
	stream := &io.LimitedReader{R: zipped, N: limits.room(size) + 1}
	err = extract(tar.NewReader(stream), into, func(files int, bytes int64) error { return limits.allow(files, bytes, size) })
	if err == nil {
		// The checksum comes last.
		_, err = io.Copy(io.Discard, stream)
	}
	if stream.N <= 0 {
		return "", limits.allow(0, limits.room(size)+1, size)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "", errors.New("it is cut short")
	} else if err != nil {
		return "", err
	}
	if top, _ := os.ReadDir(into); len(top) == 1 && top[0].IsDir() {
		return filepath.Join(into, top[0].Name()), nil
	}
	return into, nil
}

func extract(in *tar.Reader, into string, allow func(files int, bytes int64) error) error {
	var total int64
	for files := 1; ; files++ {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// The size is judged alone first, since the sum could overflow.
		if err := cmp.Or(allow(files, header.Size), allow(files, total+header.Size)); err != nil {
			return err
		}
		total += header.Size
		path := strings.TrimSuffix(strings.TrimPrefix(header.Name, "./"), "/")
		switch {
		case header.Typeflag == tar.TypeXGlobalHeader, header.Typeflag == tar.TypeDir && (header.Name == "./" || header.Name == "."):
		case len(path) > maxPathBytes || strings.Count(path, "/") >= maxDepth:
			return fmt.Errorf("a path is longer than the limit of %d bytes or %d folders", maxPathBytes, maxDepth)
		case !portable(path):
			return fmt.Errorf("the path %q leads outside its folder", header.Name)
		case header.Typeflag == tar.TypeDir:
		case header.Typeflag != tar.TypeReg:
			return fmt.Errorf("%q is a link or a device, and a run holds only files", header.Name)
		case header.Size > maxTagBytes && !strings.Contains("/"+path, "/data/"):
			return fmt.Errorf("%q is larger than the limit of %d MiB for a file outside data/", header.Name, maxTagBytes>>20)
		default:
			if err := place(in, into, path); err != nil {
				return err
			}
		}
	}
}

// place cannot be led astray: the path is local, and nothing under into is a link.
func place(content io.Reader, into, name string) error {
	path := filepath.Join(into, name)
	var f *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	}
	switch {
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("it holds %q twice", name)
	case errors.Is(err, syscall.ENAMETOOLONG):
		return fmt.Errorf("the name %q is too long", name)
	case err != nil:
		return durable.Wrap(path, err)
	}
	_, err = io.Copy(f, content)
	if onDisk, ok := errors.AsType[*fs.PathError](err); ok {
		err = durable.Wrap(path, onDisk)
	}
	return cmp.Or(err, durable.Wrap(path, f.Close()))
}
