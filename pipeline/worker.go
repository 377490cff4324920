package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"assay/artifacts"
	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/progress"
	"assay/internal/lib/version"
	"assay/internal/record"
	"assay/internal/row"
	"assay/internal/spec"
)

// worker is one start of a batch job, on its node.
type worker struct {
	ticket   spool.Ticket
	place    batch.Place
	withheld string
	log      io.Writer
	// lag is how late the coordinator's files may show, and grace how late the signal may come that has already ended the server.
	lag, grace time.Duration

	order order
	run   *artifacts.Run
	*job
}

var errSuspended = errors.New("the job was suspended")

// work returns nil only once there is a receipt.
func (k *worker) work(ctx context.Context) (err error) {
	if k.ticket.Receipt(&receipt{}) == nil {
		return nil
	}
	var store *artifacts.Store
	if store, err = artifacts.NewStore(filepath.Join(string(k.ticket), "..", "..", "..")); err != nil {
		return err
	}
	for deadline := time.Now().Add(k.lag); ; {
		if err = k.load(store); !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) || !pause(ctx, k.lag/100) {
			break
		}
	}
	if err != nil {
		return err
	}
	defer k.run.Close()
	options, _ := json.Marshal(k.cells[0].Hardware.Slurm)
	k.warnf("job %s, start %d, on %s: %s with %s", k.place.ID, k.place.Restarts+1, k.place.Node, k.order.Cell, options)
	if err := k.underLease(ctx, store); err != nil {
		return redacted{err, k.secrets}
	}
	return nil
}

func (k *worker) load(store *artifacts.Store) error {
	if err := k.ticket.Order(&k.order); err != nil {
		return err
	}
	if k.order.Tool != version.Tool() {
		return fmt.Errorf("this job was submitted by assay %s, and the program is now %s", k.order.Tool, version.Tool())
	}
	text, err := os.ReadFile(k.order.Experiment)
	if err == nil {
		_, err = os.Stat(filepath.Join(k.order.Run, "data", "run.json"))
	}
	if err != nil {
		return err
	}
	e, values, err := unpack(text, k.withheld)
	if err != nil {
		return err
	}
	e.Dir = k.order.Dir
	self, _ := os.Executable()
	k.job = newJob(e, Options{Program: self, Only: k.order.Stages, Progress: k.log})
	k.onNode = true
	// The coordinator knows of more secrets than the experiment gives away, such as those in tags.
	for _, token := range values {
		if _ = json.Unmarshal([]byte(token), &token); k.secrets.Known(token) == token {
			k.secrets.Add("withheld", token)
		}
	}
	i := slices.IndexFunc(e.Cells, func(c *spec.Cell) bool { return c.Name == k.order.Cell })
	if i < 0 {
		return fmt.Errorf("%s has no cell %s", k.order.Experiment, k.order.Cell)
	}
	k.cells = e.Cells[i : i+1]
	if err := k.pick(); err != nil {
		return err
	}
	k.run, err = store.Open(k.order.Run)
	return err
}

func (k *worker) underLease(ctx context.Context, store *artifacts.Store) error {
	lease, err := k.ticket.Take(k.place.Restarts)
	if err != nil {
		return err
	}
	w, err := writing(store.Reopen(k.run, &record.Claim{Cells: k.cellNames(), Lease: lease}))
	if err != nil {
		return err
	}
	defer w.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(ctx, time.Second) {
			if err := lease.Held(); errors.Is(err, spool.ErrClosed) {
				cancel(err)
			}
		}
	}()

	var r receipt
	if err = k.measureCell(ctx, w); errors.Is(err, ErrBudget) {
		r.Budget, err = err.Error(), nil
	}
	var ledger record.CellRecord
	if err == nil {
		ledger, err = ledgerOf(w, k.order.Cell)
	}
	if err == nil {
		// A scheduler signals all of a job's processes, so a server that died may only have been the first to hear.
		if n := len(ledger.Events()); n > 0 && ledger.Events()[n-1].Kind == row.Error {
			pause(ctx, k.grace)
		}
		r.Rows, err = tally(ctx, ledger)
	}
	if ctx.Err() != nil {
		return cmp.Or(lease.Held(), errors.New("the job was told to stop; its complete trials are kept"))
	}
	if err = cmp.Or(err, lease.Held()); err != nil {
		return err
	}
	return k.ticket.Finish(r)
}

func (k *worker) measureCell(ctx context.Context, w *writer) (err error) {
	reporter := progress.New(k.log)
	defer reporter.Close()
	if k.inputs, err = k.readInputs(k.run, false); err != nil {
		return err
	}
	if err := errors.Join(k.inputs.missing...); err != nil {
		return err
	}
	if fault := k.checkNode(ctx, w); fault != nil && ctx.Err() == nil {
		benches, err := k.benches(w, reporter)
		if err != nil {
			return err
		}
		return benches[0].Fail(fmt.Errorf("on node %s: %w", k.place.Node, fault))
	}
	// A trial that spans a suspension would count the pause as latency. Slurm gives warning with the first signal.
	suspended := make(chan os.Signal, 1)
	signal.Notify(suspended, syscall.SIGTSTP, syscall.SIGCONT)
	defer signal.Stop(suspended)
	for {
		attempt, cancel := context.WithCancelCause(ctx)
		go func() {
			select {
			case <-suspended:
				cancel(errSuspended)
			case <-attempt.Done():
			}
		}()
		err := k.measure(attempt, w, reporter)
		cancel(nil)
		if !errors.Is(context.Cause(attempt), errSuspended) || err == nil || !pause(ctx, k.grace) {
			return err
		}
		reporter.Printf("%v, so the trial in flight starts again", errSuspended)
	}
}

func ledgerOf(w *writer, cell string) (record.CellRecord, error) {
	ledgers, err := w.Cells([]string{cell})
	return ledgers[cell], err
}

// pause reports whether it lasted, and was not cut short.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
