package columnar

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

type sample struct {
	Text  string    `col:"text,omitzero"`
	Count *int64    `col:"count"`
	Share float64   `col:"share"`
	Gaps  []int32   `col:"gaps"`
	Words []string  `col:"words"`
	At    time.Time `col:"at"`
}

func TestRowsComeBackAsTheyWent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.Custom(func(t *rapid.T) sample {
			return sample{
				rapid.String().Draw(t, "text"), rapid.Ptr(rapid.Int64(), true).Draw(t, "count"), rapid.Float64().Draw(t, "share"),
				rapid.SliceOf(rapid.Int32()).Draw(t, "gaps"), rapid.SliceOf(rapid.String()).Draw(t, "words"),
				time.UnixMicro(rapid.Int64Range(0, 1<<52).Draw(t, "at")),
			}
		})).Draw(t, "rows")
		var file bytes.Buffer
		if err := Write(&file, Key{"commit", "run"}, rows); err != nil {
			t.Fatal(err)
		}
		_ = os.WriteFile(path, file.Bytes(), 0o644)
		got, err := Read[sample](path)
		if diff := cmp.Diff(rows, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestAColumnOfAnotherTypeIsAnErrorNotACrash(t *testing.T) {
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "rows.parquet")
	_ = Write(&file, Key{}, []sample{{Text: "a"}})
	_ = os.WriteFile(path, file.Bytes(), 0o644)
	if _, err := Read[struct {
		Text int64 `col:"text"`
	}](path); err == nil {
		t.Error("text was read as a number")
	}
}
