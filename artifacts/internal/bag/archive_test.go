package bag

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var small = Limits{Bytes: 4 << 20, Files: 8, Expansion: 200, Floor: 1 << 20}

func zipped(plain []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

// tarOf fills each entry with zeros, except that one of more than a gigabyte is only announced.
func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		if h.Size > 1<<30 {
			return out.Bytes()
		}
		_, _ = w.Write(make([]byte, h.Size))
	}
	_ = w.Close()
	return out.Bytes()
}

// unpack also requires that nothing but regular files was made, and none outside the folder.
func unpack(t testing.TB, archive []byte) (string, error) {
	outer := t.TempDir()
	into := filepath.Join(outer, "a", "b")
	if err := os.MkdirAll(into, 0o777); err != nil {
		t.Fatal(err)
	}
	dir, err := Unpack(bytes.NewReader(archive), int64(len(archive)), into, small)
	_ = filepath.WalkDir(outer, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && (!entry.Type().IsRegular() || !strings.HasPrefix(path, into+"/")) {
			t.Errorf("made %s", path)
		}
		return nil
	})
	return dir, err
}

func TestUnpackRefuses(t *testing.T) {
	file := func(name string, size int64) tar.Header {
		return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}
	}
	one := func(headers ...tar.Header) []byte { return zipped(tarOf(t, headers...)) }
	var many []tar.Header
	for _, name := range "abcdefghi" {
		many = append(many, file(string(name), 0))
	}
	badChecksum := one(file("r/a", 1))
	badChecksum[len(badChecksum)-6]++
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"parent":        {one(file("../x", 1)), "leads outside"},
		"inner parent":  {one(file("r/../../x", 1)), "leads outside"},
		"absolute":      {one(file(filepath.Join(t.TempDir(), "x"), 1)), "leads outside"},
		"backslash":     {one(file(`..\x`, 1)), "leads outside"},
		"symbolic link": {one(tar.Header{Typeflag: tar.TypeSymlink, Name: "r", Linkname: ".."}, file("r/x", 1)), "a link or a device"},
		"hard link":     {one(file("a", 1), tar.Header{Typeflag: tar.TypeLink, Name: "b", Linkname: "a"}), "a link or a device"},
		"device":        {one(tar.Header{Typeflag: tar.TypeChar, Name: "r/d"}), "a link or a device"},
		"pipe":          {one(tar.Header{Typeflag: tar.TypeFifo, Name: "r/d"}), "a link or a device"},
		"duplicate":     {one(file("r/a", 1), file("./r/a", 1)), "twice"},
		"file as dir":   {one(file("r/a", 1), file("r/a/b", 1)), "twice"},
		"deep":          {one(file(strings.Repeat("d/", 40)+"x", 1)), "32 folders"},
		"many":          {one(many...), "limit of 8 files"},
		"large":         {one(file("r/a", 1), file("r/data/b", 1<<63-1)), "limit of 4 MiB"},
		"expanding":     {one(file("r/data/a", 3<<20)), "200 times its size"},
		"padding":       {zipped(append(tarOf(t, file("r/a", 1)), make([]byte, 3<<20)...)), "200 times its size"},
		"cut":           {one(file("r/a", 9000))[:60], "cut short"},
		"checksum":      {badChecksum, "invalid checksum"},
		"empty":         {nil, "not a .tar.gz"},
	} {
		if _, err := unpack(t, c.archive); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", name, err, c.want)
		}
	}
}

func TestUnpackTakesWhatTarWritesOfAFolder(t *testing.T) {
	dir, err := unpack(t, zipped(tarOf(t, tar.Header{Typeflag: tar.TypeDir, Name: "./"}, tar.Header{Typeflag: tar.TypeDir, Name: "./data/"},
		tar.Header{Name: "./data/a", Size: 1}, tar.Header{Name: "./bagit.txt"})))
	if _, statErr := os.Stat(filepath.Join(dir, "data", "a")); err != nil || statErr != nil {
		t.Error(err, statErr)
	}
}

func TestPackRefusesWhatUnpackWould(t *testing.T) {
	if Pack(context.Background(), io.Discard, Parcel{Name: "r", Loose: map[string][]byte{"a": make([]byte, 3<<20)}}, small) == nil {
		t.Error("packed an archive that cannot be opened")
	}
}

func TestAnyChangedByteIsFoundAfterARoundTrip(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		name := "data/" + rapid.StringMatching(`[a-z]{1,120}(/[a-zé ]{0,9}[a-z])?`).Draw(r, "name")
		content := rapid.SliceOfN(rapid.Byte(), 1, 600).Draw(r, "content")
		from := t.TempDir()
		must := func(err error) {
			if err != nil {
				r.Fatal(err)
			}
		}
		must(os.MkdirAll(filepath.Dir(filepath.Join(from, name)), 0o777))
		must(os.WriteFile(filepath.Join(from, name), content, 0o644))
		tags, last, err := Tags(os.DirFS(from), nil)
		must(err)
		tags[TagManifest] = last
		for name, tag := range tags {
			must(os.WriteFile(filepath.Join(from, name), tag, 0o644))
		}
		none := func(string) bool { return false }
		var archive bytes.Buffer
		must(Pack(context.Background(), &archive, Parcel{Name: "r", Time: time.Unix(1, 5), Bag: os.DirFS(from), Files: Check(os.DirFS(from), none).Files}, small))
		dir, err := unpack(t, archive.Bytes())
		must(err)
		if problems := Check(os.DirFS(dir), none).Problems; problems != nil {
			r.Fatal(problems)
		}
		content[rapid.IntRange(0, len(content)-1).Draw(r, "place")]++
		must(os.Remove(filepath.Join(dir, name)))
		must(os.WriteFile(filepath.Join(dir, name), content, 0o644))
		if problems := Check(os.DirFS(dir), none).Problems; len(problems) != 1 || !strings.HasPrefix(problems[0], name+" was changed") {
			r.Fatal(problems)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, tar.Header{Name: "r/data/a", Size: 3}, tar.Header{Name: "r/" + TagManifest, Size: 70}))
	f.Add(tarOf(f, tar.Header{Typeflag: tar.TypeSymlink, Name: "r", Linkname: ".."}))
	f.Fuzz(func(t *testing.T, plain []byte) {
		if dir, err := unpack(t, zipped(plain)); err == nil {
			Check(os.DirFS(dir), func(string) bool { return false })
		}
	})
}
