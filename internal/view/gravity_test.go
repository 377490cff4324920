package view

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/internal/result"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	caveatSQL    = regexp.MustCompile(`/8\d_\w+_caveats\.sql$`)
	caveatSelect = regexp.MustCompile(`(?m)^select (?:distinct )?(?:\d|if\()`)
	literal      = regexp.MustCompile(`'([a-z_]+)'`)
	computedKind = regexp.MustCompile(`(?:then|else) '([a-z_]+)'|'([a-z_]+)', '([a-z_]+)'\) as kind`)
	notedKind    = regexp.MustCompile(`"caveat_([a-z_]+)"`)
	importedKind = regexp.MustCompile(`\b[bt]\.Note\("([a-z_]+)"`)
)

// kindsIn reads the third column of each select that makes caveats. Those that come from facts are named in Go.
func kindsIn(t *testing.T, sql string) (kinds []string) {
	for _, at := range caveatSelect.FindAllStringIndex(sql, -1) {
		switch kind := column(sql[at[0]:], 2); {
		case kind == "kind":
			kinds = append(kinds, submatches(computedKind, sql)...)
		case strings.Contains(kind, "'"):
			kinds = append(kinds, submatches(literal, kind)...)
		case kind != "fact[8:]":
			t.Errorf("cannot tell which kinds %q makes", kind)
		}
	}
	return kinds
}

func column(list string, n int) string {
	depth, start := 0, 0
	for i, r := range list {
		depth += strings.Count(string(r), "(") - strings.Count(string(r), ")")
		if r == ',' && depth == 0 {
			if n--; n < 0 {
				return strings.TrimSpace(list[start:i])
			}
			start = i + 1
		}
	}
	return ""
}

func submatches(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, said(match[1:]...)...)
	}
	return found
}

// releasedKinds are those of the SQL that a release stored with its runs.
func releasedKinds(t *testing.T, archive string) (kinds []string) {
	file, err := os.Open(archive)
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err == io.EOF {
			break
		}
		if check(t, err); caveatSQL.MatchString(header.Name) {
			sql, err := io.ReadAll(files)
			check(t, err)
			kinds = append(kinds, kindsIn(t, string(sql))...)
		}
	}
	if kinds == nil {
		t.Errorf("%s has no SQL for caveats", archive)
	}
	return kinds
}

func TestEveryKindOfCaveatHasAGravity(t *testing.T) {
	// A reader adds this one, since a sealed run cannot know it.
	kinds := []string{"retracted"}
	for _, top := range []string{"artifacts", "cmd", "internal", "pipeline", "stages"} {
		check(t, filepath.WalkDir(filepath.Join("..", "..", top), func(path string, _ fs.DirEntry, err error) error {
			read := func() string {
				text, err := os.ReadFile(path)
				check(t, err)
				return string(text)
			}
			switch {
			case caveatSQL.MatchString(path):
				kinds = append(kinds, kindsIn(t, read())...)
			case filepath.Base(path) == "work.tar.gz":
				kinds = append(kinds, releasedKinds(t, path)...)
			case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
				kinds = append(kinds, submatches(notedKind, read())...)
				if strings.Contains(path, "import") {
					kinds = append(kinds, submatches(importedKind, read())...)
				}
			}
			return err
		}))
	}
	slices.Sort(kinds)
	for _, kind := range slices.Compact(kinds) {
		if gravities[kind] == 0 {
			t.Errorf("give the kind %q a gravity in gravity.go", kind)
		}
	}
	for kind := range maps.Keys(gravities) {
		if !slices.Contains(kinds, kind) {
			t.Errorf("nothing makes the kind %q", kind)
		}
	}
}

func TestGravityGoesBySize(t *testing.T) {
	for _, c := range []struct {
		kind, text string
		want       gravity
	}{
		{"clipped", "workload chat: 99 % of the rows (990 of 1000) were clipped to maxInput or maxOutput", grave},
		{"clipped", "workload chat: 1 % of the rows (10 of 1000) were clipped to maxInput or maxOutput", notable},
		{"clipped", "workload chat: 990 of 1000 rows were clipped to maxInput or maxOutput", grave},
		{"clipped", "workload chat: 10 of 1000 rows were clipped to maxInput or maxOutput", notable},
		{"dropped", "workload chat: 1 of 1000 rows was dropped, for no length", notable},
		{"dropped", "workload chat: 3 rows were dropped, for no length", grave},
		{"token_count", "the server gave no token counts for 2 of 900 requests, so chunks were counted", notable},
		{"token_count", "the server gave no token counts for 900 of 900 requests, so chunks were counted", grave},
		{"output_length", "the server generated 97.5 % of the output tokens that the workload asks for", notable},
		{"output_length", "the server generated 40 % of the output tokens that the workload asks for", grave},
		{"prompt_length", "the server counted 1.2e+03 % of the prompt tokens that the workload asks for", grave},
		{"of_a_later_version", "anything", grave},
	} {
		if got := gravityOf(result.Caveat{Kind: c.kind, Text: c.text}); got != c.want {
			t.Errorf("%q has gravity %d, want %d", c.text, got, c.want)
		}
	}
}
