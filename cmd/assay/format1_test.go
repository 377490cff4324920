package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFormat1ArchiveIsStillShownAndAudited(t *testing.T) {
	archive := filepath.Join("..", "..", "artifacts", "testdata", "format1", "run.tar.gz")
	if _, err := os.Stat(archive); err != nil {
		t.Skip("the tests of the package artifacts report the missing archive")
	}
	for command, want := range map[string]string{"show": "Deploy fast at 4 streams", "audit": "passed the audit"} {
		var out strings.Builder
		if status := run(t.Context(), []string{command, archive, "--store", t.TempDir()}, &out, &out); status != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%s exits %d and does not say %q:\n%s", command, status, want, &out)
		}
	}
}
