package dispatch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/batch/spool"
	"assay/internal/lib/words"
)

func (j *jobCell) say(format string, args ...any) {
	j.x.Progress.Printf("%s  %-9s  %s", j.Label, "job", j.x.Secrets.Known(fmt.Sprintf(format, args...)))
}

// relay shows the progress lines that a job has added to its output, under the name that its cell has among all.
func (j *jobCell) relay() {
	f, err := os.Open(j.ticket.Output())
	if err != nil {
		return
	}
	defer f.Close()
	added, _ := io.ReadAll(io.NewSectionReader(f, j.relayed, 1<<20))
	own := words.ShortNames([]string{j.Cell.Name})[j.Cell.Name] + "  "
	for line := range strings.Lines(string(added)) {
		text, whole := strings.CutSuffix(line, "\n")
		if !whole {
			break
		}
		j.relayed += int64(len(line))
		if rest, ok := strings.CutPrefix(text, own); ok {
			j.x.Progress.Printf("%s  %s", j.Label, j.x.Secrets.Known(rest))
		} else if strings.HasPrefix(text, "    ") {
			j.x.Progress.Printf("%s", j.x.Secrets.Known(text))
		}
	}
}

// archive closes a ticket, and then copies its logs into the run. It can be repeated.
func (x *batchExecutor) archive(t spool.Ticket) error {
	if err := t.Close(); err != nil {
		return err
	}
	if err := x.copyLog(t, "output.log", t.Output()); err != nil {
		return err
	}
	for _, lease := range t.Leases() {
		for _, path := range x.Writer.LogsUnder(lease) {
			name := fmt.Sprintf("start-%d.%s", lease.Restarts()+1, filepath.Base(path))
			if err := x.copyLog(t, name, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *batchExecutor) copyLog(t spool.Ticket, name, from string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	return x.Writer.KeepJobLog(t.Name(), name, func(out io.Writer) error {
		log := x.Secrets.Log(out)
		_, err := io.Copy(log, source)
		log.Flush()
		return err
	})
}
