// Package testenv finds what some tests need and a fresh machine lacks.
package testenv

import (
	"os"
	"testing"
)

// Need returns the variable that .ci/setup sets to a program or a folder. Without it the
// test is skipped, except under .ci/run, where a skip would hide a broken install.
func Need(t testing.TB, variable, what string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Lack(t, "needs %s, named by %s; .ci/run sets that up", what, variable)
	}
	return value
}

// Lack skips the test, or under .ci/run fails it.
func Lack(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("ASSAY_CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
