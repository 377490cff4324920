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

// output is what the job has printed. It is nil if it has no such file yet.
func (j *jobCell) output() []byte {
	text, err := fs.ReadFile(j.ticket.Files, j.ticket.Output())
	if err != nil {
		return nil
	}
	return append([]byte{}, text...)
}

// relay shows the progress lines that a job has added to its output, under the name that its cell has among all.
func (j *jobCell) relay() {
	text := j.output()
	added := text[min(j.relayed, len(text)):]
	own := words.ShortNames([]string{j.Cell.Name})[j.Cell.Name] + "  "
	for line := range strings.Lines(string(added)) {
		text, whole := strings.CutSuffix(line, "\n")
		if !whole {
			break
		}
		j.relayed += len(line)
		if rest, ok := strings.CutPrefix(text, own); ok {
			j.x.Progress.Printf("%s  %s", j.Label, j.x.Secrets.Known(rest))
		} else if strings.HasPrefix(text, "    ") {
			j.x.Progress.Printf("%s", j.x.Secrets.Known(text))
		}
	}
}

// keepLogs copies those of a closed ticket into the run. It can be repeated.
func (x *batchExecutor) keepLogs(t *spool.Ticket) error {
	leases, err := t.Leases()
	if err != nil {
		return err
	}
	for _, lease := range leases {
		paths, err := x.Writer.LogsUnder(lease.Key())
		for i := 0; i < len(paths) && err == nil; i++ {
			folder, name := filepath.Split(paths[i])
			err = x.copyLog(t, fmt.Sprintf("start-%d.%s", lease.Restarts+1, name), os.DirFS(folder), name)
		}
		if err != nil {
			return err
		}
	}
	return x.copyLog(t, spool.OutputFile, t.Files, t.Output())
}

func (x *batchExecutor) copyLog(t *spool.Ticket, name string, from fs.FS, key string) error {
	source, err := from.Open(key)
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
