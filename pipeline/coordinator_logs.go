package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/words"
)

// outputTail is how many lines of a job's output go into its cell's error.
const outputTail = 12

func (c *coordinator) say(t *task, format string, args ...any) {
	c.reporter.Printf("%s  %-9s  %s %s", t.label, "job", t.status.ID, c.secrets.Known(fmt.Sprintf(format, args...)))
}

func (c *coordinator) summarise() {
	var running, queued, waiting, done int
	for _, t := range c.tasks {
		switch {
		case t.done:
			done++
		case t.ticket == "":
			waiting++
		case t.status.State < batch.Running:
			queued++
		default:
			running++
		}
	}
	c.reporter.Doing(fmt.Sprintf("%d running, %d queued, %d to submit, %d of %d done", running, queued, waiting, done, len(c.tasks)))
}

// relay shows the progress lines that a job has added to its output, under the name that its cell has among all.
func (c *coordinator) relay(t *task) {
	f, err := os.Open(t.ticket.Output())
	if err != nil {
		return
	}
	defer f.Close()
	added, _ := io.ReadAll(io.NewSectionReader(f, t.relayed, 1<<20))
	own := words.ShortNames([]string{t.cell.Name})[t.cell.Name] + "  "
	for line := range strings.Lines(string(added)) {
		text, whole := strings.CutSuffix(line, "\n")
		if !whole {
			break
		}
		t.relayed += int64(len(line))
		if rest, ok := strings.CutPrefix(text, own); ok {
			c.reporter.Printf("%s  %s", t.label, c.secrets.Known(rest))
		} else if strings.HasPrefix(text, "    ") {
			c.reporter.Printf("%s", c.secrets.Known(text))
		}
	}
}

// archive closes a ticket, and then copies its logs into the run. It can be repeated.
func (c *coordinator) archive(t spool.Ticket) error {
	if err := t.Close(); err != nil {
		return err
	}
	if err := c.copyLog(t, "output.log", t.Output()); err != nil {
		return err
	}
	for _, lease := range t.Leases() {
		for _, path := range c.w.LogsUnder(lease) {
			name := fmt.Sprintf("start-%d.%s", lease.Restarts()+1, filepath.Base(path))
			if err := c.copyLog(t, name, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *coordinator) copyLog(t spool.Ticket, name, from string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	return c.w.KeepJobLog(t.Name(), name, func(out io.Writer) error {
		log := c.secrets.Log(out)
		_, err := io.Copy(log, source)
		log.Flush()
		return err
	})
}
