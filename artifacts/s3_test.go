package artifacts

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/s3test"
	"assay/internal/lib/testenv"
	"assay/internal/row"
)

func bucketStore(t testing.TB) *Store {
	store, err := NewStore(s3test.Store)
	succeed(t, err)
	t.Cleanup(store.Close)
	return store
}

// specimenInBucket copies the specimen into a bucket as any tool might, and gives its folder there and a proxy that is in use.
func specimenInBucket(t *testing.T) (folder string, proxy *s3test.Proxy) {
	proxy = s3test.Start(t).Proxy(t)
	proxy.Use(t)
	run, files := opened(t, specimenArchive(t)), bucketStore(t).files
	folder = layout.Run(run.Info.Commit, run.Info.RunID)
	names, err := storage.List(run.files, ".")
	succeed(t, err)
	succeed(t, storage.Each(files, names, func(_ int, name string) error {
		return storage.PutCopy(files, path.Join(folder, name), run.files.Location(name))
	}))
	proxy.Requests()
	return folder, proxy
}

// fetched names the Parquet files that were asked for since it was last called, each from its run's data folder.
func fetched(proxy *s3test.Proxy) (names []string) {
	for _, r := range proxy.Requests() {
		if _, name, _ := strings.Cut(r.Key, "/data/"); r.Method == "GET" && strings.HasSuffix(name, ".parquet") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func TestAQueryOnS3FetchesOnlyWhatItReads(t *testing.T) {
	_, proxy := specimenInBucket(t)
	wantFetched := func(want ...string) {
		t.Helper()
		if got := fetched(proxy); !slices.Equal(got, want) {
			t.Errorf("%q were fetched, want %q", got, want)
		}
	}
	run := openIn(t, bucketStore(t), latest)
	succeed(t, Damage(run)[0])
	wantRows(t, run, "select count(*) from decision", "[[2]]")
	wantFetched("tables/decision.parquet")
	wantRows(t, run, "select count(*) from declared_cells, decision", "[[4]]")
	wantFetched("raw/declared_cells/declared.parquet")
	_, err := run.Query(t.Context(), "from request")
	wantError(t, err, `Did you mean "requests"`)
	wantFetched()

	_, err = run.Describe(t.Context(), "")
	succeed(t, err)
	_, err = run.Summaries(t.Context())
	if names := fetched(proxy); err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "raw/") && layout.Owner(name) != "" }) {
		t.Errorf("a list of the tables and a decision took %q, %v", names, err)
	}
	// Each of two cells has 14 trials.
	wantRows(t, run, "select count(*) from requests", "[[484]]")
	if names := fetched(proxy); len(names) != 28 {
		t.Errorf("the requests took %q", names)
	}

	all, err := bucketStore(t).All()
	succeed(t, err)
	defer all.Close()
	wantRows(t, all, "select count(*) from decision, spend", "[[4]]")
	wantFetched("tables/decision.parquet", "tables/spend.parquet")
}

func TestATrialOnS3TakesNoRequestUntilItEnds(t *testing.T) {
	proxy := s3test.Start(t).Proxy(t)
	proxy.Use(t)
	_, cell := begun(t, bucketStore(t))
	requests := func() []s3test.Request {
		return slices.DeleteFunc(proxy.Requests(), func(r s3test.Request) bool { return strings.Contains(r.Key, layout.Locks) })
	}
	requests()
	log, err := cell.Log()
	succeed(t, err)
	defer log.Close()
	trial, err := cell.Begin("warm", 1)
	succeed(t, err)
	for i := range int64(100_000) {
		succeed(t, trial.Add(&row.Request{Request: i}))
	}
	_, err = log.Write(make([]byte, 1<<20))
	if during := requests(); err != nil || len(during) > 0 {
		t.Errorf("during the trial: %v, %v", during, err)
	}
	_, err = trial.Finish(row.Trial{}, nil, nil)
	succeed(t, err)
	_, err = cell.Only(func(row.Trial) bool { return true })(t.Context(), "select count(*) from requests")
	if after := requests(); err != nil || len(after) != 2 || !strings.Contains(after[1].Key, "/trials/") {
		t.Errorf("storing and judging it took %v, %v", after, err)
	}
}

func TestDamageInABucketIsFound(t *testing.T) {
	folder, proxy := specimenInBucket(t)
	store := bucketStore(t)
	wantAuditPassed(t, store, latest)
	first := fetched(proxy)
	wantAuditPassed(t, store, s3test.Store+"/"+folder+"/")
	if second := fetched(proxy); !slices.Equal(first, second) {
		t.Errorf("an audit fetched %d files, and the next %d", len(first), len(second))
	}

	// Another table in its place is still Parquet, and would answer the query.
	other := bucketStore(t).files.Sub(folder)
	content, err := fs.ReadFile(other, layout.Table("points"))
	succeed(t, err)
	succeed(t, storage.PutBytes(other, layout.Table("decision"), storage.Editable, content))
	const fault = "data/tables/decision.parquet was changed"
	run := openIn(t, store, latest)
	_, err = run.Query(t.Context(), "select count(*) from decision")
	wantError(t, err, fault)
	wantError(t, run.Verify(), fault)
	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	_, err = all.Query(t.Context(), "select count(*) from decision")
	wantError(t, err, fault)
	wantError(t, all.LeftOut(), fault)
	if audit, err := store.Audit(t.Context(), latest, AuditOptions{}); err != nil || audit.Passed() {
		t.Errorf("the audit gives %v, %v", audit, err)
	}

	// A run that was killed as it began is passed over, and one that has lost its run.json is not.
	never := layout.Run(noCommit, uuid.Must(uuid.NewV7()).String())
	succeed(t, storage.PutBytes(store.files, never+"/"+layout.RawTables[0].FirstFile(), storage.ReadOnly, nil))
	if runs, err := store.Runs(); len(runs) != 1 || err != nil || openIn(t, store, latest).Location() != run.Location() {
		t.Errorf("the store lists %v, %v", runs, err)
	}
	succeed(t, other.Remove(layout.Info))
	_, err = store.Runs()
	wantError(t, err, "it has no data/run.json")
}

// The bucket stops answering at each request in turn.
func TestAnOutageIsNeverTakenForAFactAboutARun(t *testing.T) {
	_, proxy := specimenInBucket(t)
	for name, read := range map[string]func(*Store) error{
		"runs": func(store *Store) error {
			runs, err := store.Runs()
			if err == nil {
				_, _, err = Survey(runs...)
			}
			return err
		},
		"query --all": func(store *Store) error {
			all, err := store.All()
			if err == nil {
				defer all.Close()
				_, err = all.Query(t.Context(), "from decision")
			}
			return err
		},
		"query": func(store *Store) error {
			run, err := store.Tolerant(func(error) {}).Open(latest)
			if err == nil {
				defer run.Close()
				_, err = run.Query(t.Context(), "from decision")
			}
			return err
		},
	} {
		proxy.Meddle(nil)
		proxy.Requests()
		succeed(t, read(bucketStore(t)))
		for answered := range int64(len(proxy.Requests())) {
			var asked atomic.Int64
			proxy.Meddle(func(s3test.Request) s3test.Fault {
				if asked.Add(1) > answered {
					return s3test.Deny
				}
				return s3test.None
			})
			if err := read(bucketStore(t)); !Unreachable(err) || strings.Contains(err.Error(), "restore") {
				t.Errorf("%s, after %d answers: %v", name, answered, err)
			}
		}
	}
}

func TestStockToolsReadABucketAsTheManualSays(t *testing.T) {
	python := testenv.Need(t, "ASSAY_PYTHON", "DuckDB, pandas and s3fs")
	specimenInBucket(t)
	page, err := os.ReadFile("../docs/stores.md")
	succeed(t, err)
	example := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(page)[1]
	cmd := exec.CommandContext(t.Context(), python, "-c", strings.ReplaceAll(string(example), "s3://my-bucket/runs", s3test.Store))
	// At one price, the cell that is twice as fast is chosen.
	if out, err := cmd.CombinedOutput(); err != nil || bytes.Count(out, []byte(specimenCells[1])) != 2 || bytes.Contains(out, []byte(specimenCells[0])) {
		t.Errorf("%v:\n%s", err, out)
	}
}
