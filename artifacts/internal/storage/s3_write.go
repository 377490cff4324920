package storage

import (
	"bufio"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"assay/internal/lib/durable"
)

// maxObjectBytes is what S3 takes in one request.
const maxObjectBytes = 5 << 30

// probeKey is the object, at the top of a store, that conditional writes are tried on.
const probeKey = ".probe"

// checkConditions finds out, before anything is written, a server that takes a conditional write for a plain one.
func (b *bucket) checkConditions(ctx context.Context) error {
	b.probing.Lock()
	defer b.probing.Unlock()
	if b.trusted {
		return nil
	}
	key := path.Join(b.root, probeKey)
	replace := func(version string) error {
		_, err := b.put(ctx, nil, key, version, payloadOf([]byte("assay tries conditional writes on this object.\n")))
		return err
	}
	err := replace(noVersion)
	if err == nil {
		err = replace(noVersion)
	}
	if errors.Is(err, errChanged) {
		err = replace("00000000000000000000000000000000")
	}
	switch {
	case errors.Is(err, errChanged):
		b.trusted = true
		return nil
	case err == nil:
		_ = b.delete(ctx, nil, key)
		return errNoConditions
	}
	return err
}

// upload is a File that stays on this machine until it is committed, and then becomes the object's copy.
type upload struct {
	*bufio.Writer
	to       s3Folder
	key      string
	replaces string
	draft    *draft
	// salt goes into the digest where the same content from another writer is not as good as this one's.
	salt string
}

// Create implements Backend.
func (s s3Folder) Create(key string, mode fs.FileMode) (File, error) {
	replaces := anyVersion
	if mode == ReadOnly {
		replaces = noVersion
	}
	u, err := s.newUpload(key, replaces)
	if err != nil {
		return nil, err
	}
	return u, nil
}

func (s s3Folder) newUpload(key, replaces string) (*upload, error) {
	d, err := s.bucket.copies.newDraft()
	if err != nil {
		return nil, err
	}
	return &upload{Writer: bufio.NewWriterSize(d, 1<<16), to: s, key: key, replaces: replaces, draft: d}, nil
}

func (u *upload) Abandon() error {
	defer u.draft.drop()
	return u.Flush()
}

func (u *upload) Commit() error {
	defer u.draft.drop()
	return durable.Wrap(u.to.Location(u.key), u.commit(context.Background()))
}

func (u *upload) commit(ctx context.Context) error {
	b, whole := u.to.bucket, u.to.whole(u.key)
	if err := cmp.Or(u.Flush(), b.checkConditions(ctx)); err != nil {
		return err
	}
	// Hashing waits until now, since a trial's requests are written while it is timed.
	check, digest := md5.New(), sha256.New()
	digest.Write([]byte(u.salt))
	size, err := io.Copy(io.MultiWriter(check, digest), io.NewSectionReader(u.draft.file, 0, maxObjectBytes+1))
	if err != nil {
		return err
	} else if size > maxObjectBytes {
		return fmt.Errorf("it is larger than the %d GiB that one object may have; keep this run in a folder", maxObjectBytes>>30)
	}
	p := payload{io.NewSectionReader(u.draft.file, 0, size), check.Sum(nil), hex.EncodeToString(digest.Sum(nil))}
	version, err := b.put(ctx, u.to.guard, whole, u.replaces, p)
	if errors.Is(err, errChanged) {
		// What is in the way may be an earlier try, whose answer was lost.
		var stored string
		if version, stored, err = b.head(ctx, whole); errors.Is(err, fs.ErrNotExist) || err == nil && stored != p.digest {
			return errTaken{}
		}
	}
	if err != nil {
		return err
	}
	b.copies.saw(object{key: whole, version: version})
	_, err = u.draft.keepAs(whole, version)
	return err
}

// errTaken is an fs.ErrExist.
type errTaken struct{}

func (errTaken) Error() string        { return "another writer has stored a file of that name" }
func (errTaken) Is(target error) bool { return target == fs.ErrExist }

// CreateFolder fills a folder on this machine, and then stores its files side by side.
func (s s3Folder) CreateFolder(key, last string, fill func(Backend) error) error {
	dir, err := s.bucket.copies.newFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	staged, to := Folder(dir), s.Sub(key)
	if err := fill(staged); err != nil {
		return err
	}
	names, err := List(staged, ".")
	if err != nil {
		return durable.Wrap(dir, err)
	}
	store := func(_ int, name string) error { return PutCopy(to, name, staged.Location(name)) }
	if err := Each(s, slices.DeleteFunc(names, func(name string) bool { return name == last }), store); err != nil {
		return err
	}
	return store(0, last)
}

// Append keeps what is written on this machine, so that a server's log makes no traffic while that server is measured.
func (s s3Folder) Append(key string) (io.WriteCloser, error) {
	d, err := s.bucket.copies.newDraft()
	if err != nil {
		return nil, err
	}
	return addition{d, s, key}, nil
}

// addition is what is to be added to a log.
type addition struct {
	*draft
	to  s3Folder
	key string
}

// Close replaces the version that it adds to, and no other.
func (a addition) Close() error {
	defer a.drop()
	copies, whole := &a.to.bucket.copies, a.to.whole(a.key)
	earlier, version := copies.current(whole)
	for {
		err := a.addTo(earlier, version)
		if !errors.Is(err, fs.ErrExist) && (version == noVersion || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		copies.saw(object{key: whole})
		tried := version
		if earlier, version, err = a.to.fetch(context.Background(), a.key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return durable.Wrap(a.to.Location(a.key), err)
		} else if version == tried {
			return durable.Wrap(a.to.Location(a.key), errChanged)
		}
	}
}

func (a addition) addTo(earlier, version string) error {
	var content io.Reader = io.NewSectionReader(a.file, 0, maxObjectBytes+1)
	if earlier != "" {
		f, err := os.Open(earlier)
		if err != nil {
			return durable.Wrap(earlier, err)
		}
		defer f.Close()
		content = io.MultiReader(f, content)
	}
	u, err := a.to.newUpload(a.key, version)
	if err != nil {
		return err
	}
	u.salt = rand.Text()
	if _, err := io.Copy(u, content); err != nil {
		return cmp.Or(u.Abandon(), durable.Wrap(a.to.Location(a.key), err))
	}
	return u.Commit()
}

// Remove implements Backend.
func (s s3Folder) Remove(key string) error {
	ctx, whole := context.Background(), s.whole(key)
	found, err := s.bucket.list(ctx, below(whole), "")
	if err == nil && key != "." {
		found = append(found, object{key: whole})
	}
	if err = cmp.Or(err, s.bucket.checkConditions(ctx)); err == nil {
		err = Each(s, found, func(_ int, o object) error {
			if err := s.bucket.delete(ctx, s.guard, o.key); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
	return durable.Wrap(s.Location(key), err)
}
