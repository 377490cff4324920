package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"assay/internal/lib/s3test"
	"assay/internal/lib/testenv"
)

// TestPythonPackage runs python/tests, which hold the package against this program.
func TestPythonPackage(t *testing.T) {
	python := testenv.Need(t, "ASSAY_PYTHON", "Python with pytest and the package's extras")
	program, err := exec.LookPath("assay")
	if err != nil {
		t.Fatal(err)
	}
	// Go keeps a test's result until a file that it has looked at changes.
	for _, input := range []string{"../../python", "../../pyproject.toml", "../../docs/python.md"} {
		_ = filepath.WalkDir(input, func(path string, _ fs.DirEntry, _ error) error {
			_, err := os.Stat(path)
			return err
		})
	}
	env := []string{"ASSAY_BINARY=" + program, "PYTHONDONTWRITEBYTECODE=1"}
	if os.Getenv("ASSAY_S3") != "" {
		env = append(env, "ASSAY_BUCKET="+s3test.Start(t).Use(t))
	}
	pytest := exec.CommandContext(t.Context(), python, "-m", "pytest", "-q", "-rs", "-p", "no:cacheprovider", "--basetemp", t.TempDir())
	pytest.Dir, pytest.Env = "../..", append(os.Environ(), env...)
	out, err := pytest.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
}
