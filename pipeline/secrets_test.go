package pipeline

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoSecretIsStoredOrPrinted(t *testing.T) {
	l := newLab(t)
	t.Setenv("TEST_KEY", "marker-in-variable")
	t.Setenv("UNDECLARED", "marker-in-log-and-info")
	echo := &fakeServer{onRequest: func(_ int64, w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("refused ", r.URL, r.Header, password), http.StatusBadRequest)
		return true
	}}
	url := strings.Replace(echo.start(t), "//", "//me:marker-in-url@", 1) + "/v1?code=marker-in-query"
	l.git(".", "init", "-q")
	l.git(".", "remote", "add", "origin", "https://me:marker-in-remote@example.com/r.git")
	l.git(".", "commit", "-q", "--allow-empty", "-m", "start")
	var printed bytes.Buffer
	run := l.run(attachedTo("echo", url)+launched("chatty")+launched("unused")+`
matrix: serving: chatty: {
	apiKeyEnv: "TEST_KEY"
	flags: {"--api-key": "marker-in-flag", "--hf-token": ["marker-in-list"]}
	env: {LICENCE: "marker-in-env", DIE: "1"}
	body: extra: access_token: "marker-in-body"
}
matrix: serving: unused: env: LICENCE: "marker-in-skipped-cell"
cells: "m/bf16/unused/h/w": skip: true
// An old key: sk-marker-in-a-comment
`, Options{Only: []string{"sweep"}, Progress: &printed})

	if !strings.Contains(printed.String(), "started with [--api-key [redacted:API_KEY]") {
		t.Errorf("the log's tail was not shown:\n%s", &printed)
	}
	l.want(run, "select count(*) from requests where error like 'HTTP 400: refused%'", "4")
	everything := printed.String()
	err := filepath.WalkDir(filepath.Join(l.dir, "store"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			everything += string(must(os.ReadFile(path)))
		}
		return err
	})
	// Parquet is compressed, so its rows are read as well.
	for _, table := range must(run.Query(t.Context(), "select name from (show all tables)")).Rows {
		everything += fmt.Sprint(must(run.Query(t.Context(), "from "+table[0].(string))).Rows)
	}
	if at := strings.Index(everything, "marker-in"); at >= 0 || err != nil {
		t.Errorf("%v: leaked %q", err, everything[max(0, at-80):at+30])
	}
}

func TestARerunNeedsTrustAndItsSecrets(t *testing.T) {
	l := newLab(t)
	first := l.run(launched("s")+`matrix: serving: s: flags: "--api-key": "marker-in-flag"`, only("warm"))
	_, err := Rerun(t.Context(), l.store, first, Options{Trust: true})
	l.wantError(err, "ASSAY_SECRET_API_KEY")
	t.Setenv("ASSAY_SECRET_API_KEY", "marker-in-flag")
	_, err = Rerun(t.Context(), l.store, first, Options{})
	l.wantError(err, "--trust", `"serve"`, "[redacted:API_KEY]")

	_ = os.Remove(filepath.Join(l.dir, "e.cue"))
	again := l.opened(Rerun(t.Context(), l.store, first, Options{Trust: true}))
	l.want(again, "select stage, valid_requests, run_id = '"+first.Info.RunID+"' from points", "warm 4 false")
	if again.Info.RerunOf != first.Info.RunID {
		t.Errorf("a rerun of %q", again.Info.RerunOf)
	}
}
