package artifacts

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"assay/artifacts/internal/storage"
	"assay/internal/lib/s3test"
	"assay/internal/row"
)

// writerOrder makes a copy of this program a writer: "LIFE seal" or "LIFE measure".
const writerOrder = "ASSAY_TEST_WRITER"

const shortLease = 1500 * time.Millisecond

// lifeNS is how long each request takes in one life of the writer, so that a row tells which life wrote it.
func lifeNS(life int64) int64 { return (100 + life) * 1e6 }

// TestS3Writer is the process that the other tests kill. It goes on with the store's run, and prints each trial that it has stored.
func TestS3Writer(t *testing.T) {
	var life int64
	var task string
	if _, err := fmt.Sscan(os.Getenv(writerOrder), &life, &task); err != nil {
		return
	}
	storage.LeaseTerm = shortLease
	store, err := NewStore(s3test.Store)
	succeed(t, err)
	runs, err := store.Runs()
	succeed(t, err)
	var w *writer
	if runs == nil {
		w, err = store.create(Info{Experiment: "specimen", Seed: 7}, specimenDeclaration(), nil, nil)
	} else {
		w, err = store.reopen(runs[0], nil)
	}
	succeed(t, err)
	defer w.Close()
	if task == "seal" {
		succeed(t, w.Seal(t.Context()))
		return
	}
	cell := firstCell(t, w)
	if cell.Events() == nil {
		succeed(t, cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "machine"}, row.Fact{Fact: "revision", Declared: "v1", Status: row.Declared}))
	}
	for range 1000 {
		next := int64(len(cell.Trials())) + 1
		specimenTrial(t, cell, row.Trial{Stage: "confirm", Load: 2, Repeat: next}, lifeNS(life))
		fmt.Println("stored", next)
	}
}

type writerProcess struct {
	*exec.Cmd
	printed bytes.Buffer
}

// startWriter has meddle decide on each request that the writer makes.
func startWriter(t *testing.T, proxy *s3test.Proxy, life int, task string, meddle func(*os.Process, s3test.Request) s3test.Fault) *writerProcess {
	p := &writerProcess{Cmd: exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestS3Writer$")}
	p.Env = append(append(os.Environ(), proxy.Env()...), fmt.Sprint(writerOrder, "=", life, " ", task))
	p.Stdout, p.Stderr = &p.printed, &p.printed
	started := make(chan struct{})
	defer close(started)
	proxy.Meddle(func(r s3test.Request) s3test.Fault {
		<-started
		return meddle(p.Process, r)
	})
	succeed(t, p.Start())
	return p
}

// stored gives the trials that the writer, which has ended, said were safe.
func (p *writerProcess) stored() (trials []int64) {
	for line := range strings.Lines(p.printed.String()) {
		if number, ok := strings.CutPrefix(strings.TrimSpace(line), "stored "); ok {
			trial, _ := strconv.ParseInt(number, 10, 64)
			trials = append(trials, trial)
		}
	}
	return trials
}

// wantWholeTrials holds the sealed run against the life that wrote each trial, where that is known.
func wantWholeTrials(t *testing.T, store *Store, lifeOf map[int64]int64) (trials int) {
	t.Helper()
	found, err := openIn(t, store, latest).Query(t.Context(), `
		select trial, any_value(length_ns) // 10 as by_trial, min(end_ns) as least, max(end_ns) // 10 as most, count(request) as n,
			(select count(*) from telemetry m where m.trial = r.trial) as samples
		from trials full join requests r using (trial) group by all order by trial`)
	succeed(t, err)
	for i, r := range found.Records() {
		if r["trial"] != int64(i+1) || r["n"] != int64(specimenItems) || r["least"] != r["by_trial"] || r["most"] != r["by_trial"] || r["samples"] != int64(1) {
			t.Errorf("a trial is not whole, or not one writer's: %v", r)
		}
	}
	for trial, life := range lifeOf {
		if trial > int64(len(found.Rows)) || found.Rows[trial-1][1] != lifeNS(life) {
			t.Errorf("trial %d, which life %d stored, is lost", trial, life)
		}
	}
	wantAuditPassed(t, store, latest)
	return len(found.Rows)
}

func TestAHundredKillsOnS3LoseNothingComplete(t *testing.T) {
	const kills, ofSeals = 100, 3
	server := s3test.Start(t)
	proxy, random, lifeOf := server.Proxy(t), rand.New(rand.NewPCG(1, 2)), map[int64]int64{}
	t.Setenv("TMPDIR", t.TempDir())
	store, err := NewStore(server.Use(t))
	succeed(t, err)
	defer store.Close()
	var mu sync.Mutex
	var faults int
	for life := 0; life <= kills; life++ {
		// Writes, not seconds, are counted, so that a busy machine is killed in the same places. Five take the lock.
		task, writesLeft := "measure", 1+random.IntN(16)
		if runs, err := store.Runs(); err != nil || len(runs) > 1 {
			t.Fatalf("after %d kills the store has %v, %v", life, runs, err)
		} else if runs == nil {
			writesLeft += 2 * life
		} else if life >= kills-ofSeals {
			task, writesLeft = "seal", 10+random.IntN(70)
		}
		// A writer's requests may still be coming in as the next one starts.
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		p := startWriter(t, proxy, life, task, func(writer *os.Process, r s3test.Request) s3test.Fault {
			mu.Lock()
			defer mu.Unlock()
			if r.Method == "PUT" || r.Method == "DELETE" {
				if writesLeft--; writesLeft == 0 && life < kills {
					time.AfterFunc(time.Duration(own.IntN(5000))*time.Microsecond, func() { _ = writer.Kill() })
				}
			}
			if own.IntN(12) > 0 {
				return s3test.None
			}
			faults++
			return s3test.Drop + s3test.Fault(own.IntN(int(s3test.CutAnswer-s3test.Deny)))
		})
		err := p.Wait()
		proxy.Settle()
		if killed := p.ProcessState.Sys().(syscall.WaitStatus).Signaled(); killed != (life < kills) || !killed && err != nil {
			t.Fatalf("life %d ended with %v:\n%s", life, err, &p.printed)
		}
		for _, trial := range p.stored() {
			if _, again := lifeOf[trial]; again {
				t.Errorf("life %d measured trial %d again", life, trial)
			}
			lifeOf[trial] = int64(life)
		}
	}
	trials := wantWholeTrials(t, store, lifeOf)
	mu.Lock()
	defer mu.Unlock()
	t.Logf("%d kills and %d faults left %d trials, of which the writers had vouched for %d", kills, faults, trials, len(lifeOf))
	if len(lifeOf) < 20 || faults < kills {
		t.Error("that is too few to show anything")
	}
}

// The first writer is stopped as it sends the record that completes its third trial. That record arrives once
// the second has cleared away the trial's other files, and the first wakes after it.
func TestAWriterThatLostItsLockOnS3SpoilsNothing(t *testing.T) {
	server := s3test.Start(t)
	t.Setenv("TMPDIR", t.TempDir())
	proxy, stopped, arrive := server.Proxy(t), make(chan struct{}), make(chan struct{})
	var once sync.Once
	first := startWriter(t, proxy, 1, "measure", func(writer *os.Process, r s3test.Request) s3test.Fault {
		if r.Method == "PUT" && strings.Contains(r.Key, "/trials/") && strings.HasSuffix(r.Key, ".000003.parquet") {
			once.Do(func() { _ = writer.Signal(syscall.SIGSTOP); close(stopped) })
			select {
			case <-arrive:
			case <-t.Context().Done():
			}
		}
		return s3test.None
	})
	ended := make(chan error, 1)
	go func() { ended <- first.Wait() }()
	select {
	case <-stopped:
	case err := <-ended:
		t.Fatalf("%v:\n%s", err, &first.printed)
	}

	store, err := NewStore(server.Use(t))
	succeed(t, err)
	defer store.Close()
	run := openIn(t, store, latest)
	for run.Status() == "running" {
		time.Sleep(100 * time.Millisecond)
	}
	second, err := store.reopen(run, nil)
	succeed(t, err)
	defer second.Close()
	cell := firstCell(t, second)
	close(arrive)
	succeed(t, first.Process.Signal(syscall.SIGCONT))
	if err := <-ended; err == nil || !strings.Contains(first.printed.String(), "another has taken over its lock") {
		t.Errorf("the first writer ended with %v:\n%s", err, &first.printed)
	}
	for repeat := range int64(2) {
		specimenTrial(t, cell, row.Trial{Stage: "confirm", Load: 2, Repeat: 3 + repeat}, lifeNS(2))
	}
	succeed(t, second.Seal(t.Context()))
	wantWholeTrials(t, store, map[int64]int64{1: 1, 2: 1, 3: 2, 4: 2})
}
