package artifacts

import (
	"io/fs"
	"path"
	"testing"
	"testing/fstest"

	"assay/artifacts/internal/storage"
)

// growing gains a whole trial as soon as its requests have been listed.
type growing struct{ memory }

func (g growing) Sub(key string) storage.Backend { return growing{g.memory.Sub(key).(memory)} }

func (g growing) ReadDir(key string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(g.memory, key)
	if path.Base(g.whole(key)) == "requests" {
		g.addTrial("c-0002.parquet")
	}
	return entries, err
}

func (g growing) addTrial(name string) {
	g.files["data/raw/requests/"+name], g.files["data/raw/trials/"+name] = &fstest.MapFile{}, &fstest.MapFile{}
}

func TestATrialThatEndsDuringAListingDoesNotCountWithoutItsRequests(t *testing.T) {
	files := growing{memory{&bucket{files: fstest.MapFS{}}, "."}}
	files.addTrial("c-0001.parquet")
	counted, _, err := (&Run{files: files}).rawFiles()
	if err != nil || len(counted["trials"]) != 1 || len(counted["requests"]) != 1 {
		t.Errorf("want one trial with its requests, got %v (%v)", counted, err)
	}
}
