package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"assay/internal/lib/s3test"
)

// TestS3Scripts is TestScripts for those that need a real S3 server. STORE is a store in its bucket.
func TestS3Scripts(t *testing.T) {
	server := s3test.Start(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/s3",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, server.Env()...), "STORE="+s3test.Store)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			// capture NAME FILE PATTERN sets a variable to the pattern's first match.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], regexp.MustCompile(args[2]).FindString(ts.ReadFile(args[1])))
			},
			"empty": func(ts *testscript.TestScript, _ bool, args []string) {
				if entries, err := os.ReadDir(args[0]); err != nil || len(entries) > 0 {
					ts.Fatalf("%s has %v, %v", args[0], entries, err)
				}
			},
		},
	})
}
