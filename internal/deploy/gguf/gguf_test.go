package gguf

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// file encodes a version 3 header: an int as 32 bits, a string with its length.
func file(tensors, pairs uint64, fields ...any) []byte {
	b := []byte("GGUF")
	for _, field := range append([]any{3, tensors, pairs}, fields...) {
		switch v := field.(type) {
		case int:
			b = binary.LittleEndian.AppendUint32(b, uint32(v))
		case uint64:
			b = binary.LittleEndian.AppendUint64(b, v)
		case string:
			b = append(binary.LittleEndian.AppendUint64(b, uint64(len(v))), v...)
		}
	}
	return b
}

func vector(kind int, weights uint64) []any { return []any{"t", 1, weights, kind, uint64(0)} }

func parseBytes(b []byte) (Header, error) { return parse(bytes.NewReader(b), int64(len(b))) }

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	b, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestReadsWhatThePythonPackageWrote(t *testing.T) {
	want := Header{FileType: "q4_k_m", Architecture: "llama", Name: "tiny", ContextLength: 2048}
	for _, path := range []string{"testdata/little.gguf", "testdata/big.gguf"} {
		if got, err := Read(path); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}

func TestNamesMatchThePythonPackage(t *testing.T) {
	var enums map[string]map[uint64]string
	text := strings.NewReplacer("mostly_", "", "all_", "").Replace(strings.ToLower(string(fixture(t, "enums.json"))))
	if err := json.Unmarshal([]byte(text), &enums); err != nil {
		t.Fatal(err)
	}
	delete(enums["file"], guessedFileType)
	if diff := cmp.Diff(enums["file"], fileTypes) + cmp.Diff(enums["tensor"], tensorTypes); diff != "" {
		t.Error(diff)
	}
	if names := FileTypes(); len(names) != len(enums["file"]) || !slices.IsSorted(names) {
		t.Errorf("FileTypes is %v", names)
	}
}

func TestHeader(t *testing.T) {
	const f32, q8, q4k = 0, 8, 12
	for name, c := range map[string]struct {
		file []byte
		want Header
	}{
		"empty":         {file(0, 0), Header{}},
		"f32 is type 0": {file(1, 1, append([]any{"general.file_type", kindUint32, 0}, vector(q8, 9)...)...), Header{FileType: "f32"}},
		"guessed type":  {file(0, 1, "general.file_type", kindInt32, 1024+7), Header{FileType: "q8_0"}},
		"only guessed":  {file(1, 1, append([]any{"general.file_type", kindUint32, 1024}, vector(q8, 9)...)...), Header{FileType: "q8_0"}},
		"newer type":    {file(0, 1, "general.file_type", kindUint32, 99), Header{FileType: "unknown(99)"}},
		"most weights, not most tensors": {
			file(3, 0, slices.Concat(vector(f32, 4), vector(q4k, 9), vector(f32, 4))...), Header{FileType: "q4_k"},
		},
		"weights add up": {
			file(3, 0, slices.Concat(vector(q8, 5), vector(f32, 9), vector(q8, 5))...), Header{FileType: "q8_0"},
		},
		"context before its architecture": {
			file(0, 3, "a.context_length", kindUint64, uint64(7), "b.context_length", kindUint32, 8, "general.architecture", kindString, "a"),
			Header{Architecture: "a", ContextLength: 7},
		},
	} {
		if got, err := parseBytes(c.file); got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

const huge uint64 = math.MaxUint64

var damaged = []struct {
	file []byte
	want string
}{
	{nil, "not a GGUF file"},
	{[]byte("<!doctype html><title>404</title>"), "not a GGUF file"},
	{[]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"), "git lfs pull"},
	{[]byte("GGUF\x01\x00\x00\x00"), "version 1 is not supported"},
	{file(huge, 0), "18446744073709551615 tensors"},
	{file(0, huge), "metadata entries"},
	{file(0, 1, huge), "bytes for a name"},
	{file(1, 0, "t", 1000), "1000 tensor dimensions"},
	{file(0, 1, "k", kindString, huge), "truncated"},
	{file(0, 1, "k", kindArray, kindUint64, uint64(1<<61)), "truncated"}, // 0 bytes, modulo 2⁶⁴
	{file(0, 1, "k", kindArray, kindString, huge), "truncated"},
	{file(0, 1, "k", 13), "unknown type 13"},
	{file(0, 1, append([]any{"k", kindArray}, slices.Repeat([]any{kindArray, huge}, 20)...)...), "nested"},
	{file(0, 1, "general.name", kindUint32, 1), "not a string"},
	{file(0, 1, "general.file_type", kindInt32, -1), "not a whole number"},
}

func TestDamage(t *testing.T) {
	for i, c := range damaged {
		if _, err := parseBytes(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %s", i, err, c.want)
		}
	}
}

func TestTruncation(t *testing.T) {
	whole := fixture(t, "little.gguf")
	const lastTensor, alignment = 8 * 4, 32
	for n := len("GGUF"); n < len(whole)-lastTensor-alignment; n++ {
		if _, err := parseBytes(whole[:n]); !errors.Is(err, errTruncated) {
			t.Fatalf("%d of %d bytes: got %v", n, len(whole), err)
		}
	}
}

func TestErrorsNameThePath(t *testing.T) {
	for path, want := range map[string]error{"testdata": errNotGGUF, "testdata/enums.json": errNotGGUF, "absent.gguf": fs.ErrNotExist} {
		if _, err := Read(path); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fixture(f, "little.gguf"))
	f.Add(fixture(f, "big.gguf"))
	for _, c := range damaged {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		h, err := parseBytes(b)
		if err != nil && h != (Header{}) || h.ContextLength < 0 || len(h.Name) > len(b) {
			t.Errorf("got %+v, %v", h, err)
		}
	})
}
