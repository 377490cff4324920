package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// s3Folder is a Backend of the objects below a prefix in a bucket. A folder is there while it holds an object.
type s3Folder struct {
	bucket *bucket
	prefix string
	// guard, if there is one, is asked before each try of a request that changes anything.
	guard func() error
}

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{1,253}[A-Za-z0-9]$`)

// OpenS3 names s3://BUCKET/PREFIX, to be reached as AWS's own tools would. It sends no request.
func OpenS3(location string) (Backend, error) {
	name, prefix, _ := strings.Cut(strings.TrimRight(strings.TrimPrefix(location, "s3://"), "/"), "/")
	switch {
	case strings.Contains(name, "@") || strings.Contains(name, ":") && strings.Contains(prefix, "@"):
		return nil, errors.New("an s3:// URL takes no key; give it in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case strings.Contains(location, "?"):
		return nil, errors.New("an s3:// URL takes no options; give them in AWS's variables, such as AWS_ENDPOINT_URL and AWS_REGION")
	case !bucketName.MatchString(name):
		return nil, fmt.Errorf("%s does not start with a bucket's name; write s3://BUCKET/PREFIX, and name a server other than AWS in AWS_ENDPOINT_URL", location)
	case prefix != "" && !fs.ValidPath(prefix):
		return nil, fmt.Errorf(`%s has a part that is empty, "." or ".."; write s3://BUCKET/PREFIX`, location)
	}
	prefix = path.Clean(prefix)
	b, err := newBucket(name, prefix)
	if err != nil {
		return nil, err
	}
	return s3Folder{bucket: b, prefix: prefix}, nil
}

// Guarded is the backend for a writer that may lose its right to write: nothing is sent to a bucket unless held agrees.
// A folder needs no guard, since its locks last as long as their holders.
func Guarded(b Backend, held func() error) Backend {
	if s, ok := b.(s3Folder); ok {
		s.guard = held
		return s
	}
	return b
}

// Distrust has each file of a backend fetched again before it is next read.
func Distrust(b Backend) {
	if s, ok := b.(s3Folder); ok {
		s.bucket.copies.distrust(s.prefix)
	}
}

// Close removes the copies that a backend has made. It makes new ones if it is used again.
func Close(b Backend) {
	if s, ok := b.(s3Folder); ok {
		s.bucket.copies.remove()
	}
}

// whole is a key from the top of the bucket.
func (s s3Folder) whole(key string) string { return path.Join(s.prefix, key) }

// below is how the keys inside a folder start.
func below(folder string) string {
	if folder == "." {
		return ""
	}
	return folder + "/"
}

// Sub implements Backend.
func (s s3Folder) Sub(key string) Backend {
	s.prefix = s.whole(key)
	return s
}

// Location implements Backend.
func (s s3Folder) Location(key string) string {
	return "s3://" + path.Join(s.bucket.name, s.whole(key))
}

func (s s3Folder) unread(key string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cannot read", Path: s.Location(key), Err: err}
}

// maxOpenBytes bounds what Open holds in memory. Larger files are read through Local.
const maxOpenBytes = 256 << 20

// Open reads a file from the server, never from a copy. Folders are for ReadDir.
func (s s3Folder) Open(key string) (fs.File, error) {
	if !fs.ValidPath(key) {
		return nil, s.unread(".", fs.ErrInvalid)
	}
	content, about, err := s.bucket.getBytes(context.Background(), s.whole(key), maxOpenBytes)
	if err != nil {
		return nil, s.unread(key, err)
	}
	return openObject{bytes.NewReader(content), about}, nil
}

type openObject struct {
	*bytes.Reader
	about object
}

func (o openObject) Stat() (fs.FileInfo, error) { return o.about, nil }
func (openObject) Close() error                 { return nil }

// Stat implements fs.StatFS. One listing finds a file or a folder.
func (s s3Folder) Stat(key string) (fs.FileInfo, error) {
	whole := s.whole(key)
	if whole == "." {
		return object{key: "./"}, nil
	}
	found, err := s.bucket.list(context.Background(), whole, "/")
	if err != nil {
		return nil, s.unread(key, err)
	}
	if i := slices.IndexFunc(found, func(o object) bool { return o.key == whole || o.key == below(whole) }); i >= 0 {
		return found[i], nil
	}
	return nil, s.unread(key, fs.ErrNotExist)
}

// ReadDir implements fs.ReadDirFS.
func (s s3Folder) ReadDir(key string) (entries []fs.DirEntry, err error) {
	start := below(s.whole(key))
	found, err := s.bucket.list(context.Background(), start, "/")
	if err == nil && len(found) == 0 {
		err = fs.ErrNotExist
	}
	for _, o := range found {
		if name := strings.TrimSuffix(strings.TrimPrefix(o.key, start), "/"); name != "." && fs.ValidPath(name) {
			entries = append(entries, fs.FileInfoToDirEntry(o))
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, s.unread(key, err)
}

// files is List, in one request for each thousand keys.
func (s s3Folder) files(ctx context.Context, folder string) (keys []string, err error) {
	found, err := s.bucket.list(ctx, below(s.whole(folder)), "")
	if err != nil {
		return nil, s.unread(folder, err)
	}
	for _, o := range found {
		// Some tools mark each folder with an empty object.
		if o.IsDir() {
			continue
		}
		// Anyone who writes to the bucket chooses keys, and a key becomes the path of a copy.
		if !fs.ValidPath(o.key) {
			return nil, s.unread(folder, fmt.Errorf("it holds the key %q, which is no file's name; remove that object", o.key))
		}
		keys = append(keys, strings.TrimPrefix(o.key, below(s.prefix)))
	}
	// In a folder's order, "a/b" comes before "a.b".
	slices.SortFunc(keys, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	return keys, nil
}

// Local fetches a file, unless the copy is of the version last listed or written. A folder is listed, and its copy made to match.
func (s s3Folder) Local(ctx context.Context, key string) (string, error) {
	if !fs.ValidPath(key) {
		return "", s.unread(".", fs.ErrInvalid)
	}
	if key != "." {
		if local, _, err := s.fetch(ctx, key); !errors.Is(err, fs.ErrNotExist) {
			return local, err
		}
	}
	keys, err := s.files(ctx, key)
	if err != nil {
		return "", err
	} else if keys == nil {
		return "", s.unread(key, fs.ErrNotExist)
	}
	listed := map[string]bool{}
	for _, key := range keys {
		listed[s.whole(key)] = true
	}
	dir, err := s.bucket.copies.keepOnly(s.whole(key), listed)
	if err != nil {
		return "", err
	}
	return dir, Each(s, keys, func(_ int, key string) error {
		_, _, err := s.fetch(ctx, key)
		return err
	})
}

// fetch gives a file's copy, and the version that it is of.
func (s s3Folder) fetch(ctx context.Context, key string) (local, version string, err error) {
	whole, copies := s.whole(key), &s.bucket.copies
	if local, version = copies.current(whole); local != "" {
		return local, version, nil
	}
	err = s.bucket.get(ctx, whole, func(about object, content io.Reader) error {
		d, err := copies.newDraft()
		if err != nil {
			return err
		}
		defer d.drop()
		if _, err := io.Copy(d, content); err != nil {
			return err
		}
		version = about.version
		local, err = d.keepAs(whole, version)
		return err
	})
	return local, version, s.unread(key, err)
}

// object is an fs.FileInfo of a file, or of a folder if its key ends in a slash.
type object struct {
	key string
	// version is the ETag, without its quotes.
	version  string
	size     int64
	modified time.Time
	// age is how long ago it was written, by the server's clock alone and to the second. Only a GET tells.
	age time.Duration
}

func (o object) Name() string       { return path.Base(o.key) }
func (o object) Size() int64        { return o.size }
func (o object) ModTime() time.Time { return o.modified }
func (o object) IsDir() bool        { return strings.HasSuffix(o.key, "/") }
func (o object) Sys() any           { return nil }

func (o object) Mode() fs.FileMode {
	if o.IsDir() {
		return fs.ModeDir | 0o555
	}
	return ReadOnly
}
