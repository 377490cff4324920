package spool

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"assay/internal/record"
)

// memory calls step before each thing that is done to it, which is when another process may get a turn.
type memory struct {
	files fstest.MapFS
	step  func()
}

func newMemory() *memory { return &memory{fstest.MapFS{}, func() {}} }

func (m *memory) Location(key string) string { return key }
func (m *memory) IsFolder() bool             { return false }

func (m *memory) Open(key string) (fs.File, error) {
	m.step()
	return m.files.Open(key)
}

func (m *memory) Names(folder string) (names []string, _ error) {
	m.step()
	entries, _ := m.files.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func (m *memory) Put(key string, content io.Reader) error {
	m.step()
	data, err := io.ReadAll(content)
	m.files[key] = &fstest.MapFile{Data: data}
	return err
}

func (m *memory) Remove(key string) error {
	m.step()
	delete(m.files, key)
	return nil
}

// interleave runs the processes one step at a time, in an order that is drawn. Each may be killed at any step.
func interleave(t *rapid.T, m *memory, processes ...func()) {
	type process struct{ turn, paused chan bool }
	var alive []*process
	var current *process
	m.step = func() {
		p := current
		if p.paused <- true; !<-p.turn {
			panic("killed")
		}
	}
	defer func() { m.step = func() {} }()
	for _, run := range processes {
		current = &process{make(chan bool), make(chan bool)}
		alive = append(alive, current)
		go func(p *process) {
			defer func() { _ = recover(); p.paused <- false }()
			m.step()
			run()
		}(current)
		<-current.paused
	}
	for len(alive) > 0 {
		i := rapid.IntRange(0, len(alive)-1).Draw(t, "process")
		current = alive[i]
		for steps, killed := rapid.IntRange(1, 12).Draw(t, "steps"), rapid.IntRange(0, 19).Draw(t, "fate") == 19; steps > 0; steps-- {
			if current.turn <- !killed; !<-current.paused {
				alive = slices.Delete(alive, i, i+1)
				break
			}
		}
	}
}

// Several starts of one job write trials of two files, while the coordinator adopts them and closes the ticket.
// In whatever order they get their turns, the run has trials 0 to n, each once and from one start, and gets none after Close.
func TestTheRunGetsOneHistoryFromAllStarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMemory()
		ticket, run := Spool{m}.Ticket(1, 1), map[string]string{}
		_ = ticket.Open(nil)
		var problems []string
		adopt := func(files []record.HandedIn) error {
			for _, file := range files {
				writer := string(m.files[file.Key].Data)
				if before, has := run[file.Name]; has && before != writer {
					problems = append(problems, fmt.Sprintf("%s is from %s and from %s", file.Name, before, writer))
					return fs.ErrExist
				}
				run[file.Name] = writer
			}
			return nil
		}
		processes := []func(){func() {
			for range 4 {
				files, _ := ticket.HandedIn()
				_ = adopt(files)
			}
			_ = ticket.Close(adopt)
		}}
		for i, restarts := range rapid.SliceOfN(rapid.IntRange(0, 2), 1, 3).Draw(t, "starts") {
			processes = append(processes, func() {
				lease, err := ticket.Take(restarts)
				var files []record.HandedIn
				if err == nil {
					files, err = lease.Pending()
				}
				for n := len(files); err == nil && n < len(files)+6; n++ {
					_, err = lease.HandIn(fmt.Sprintf("raw/%d.%d", n/2, n%2), n%2 == 1, strings.NewReader(fmt.Sprint("start ", i)))
				}
			})
		}
		interleave(t, m, processes...)

		_ = ticket.Close(adopt)
		for n := 0; n < len(run); n += 2 {
			if first := run[fmt.Sprintf("raw/%d.0", n/2)]; first == "" || first != run[fmt.Sprintf("raw/%d.1", n/2)] {
				problems = append(problems, fmt.Sprint("trial ", n/2, " is missing or mixed"))
			}
		}
		_ = ticket.Close(func([]record.HandedIn) error { t.Fatal("a closed ticket gave files"); return nil })
		if _, err := ticket.Take(9); problems != nil || !errors.Is(err, ErrClosed) {
			t.Fatalf("%q in %v; a late start got %v", problems, run, err)
		}
	})
}

func TestFilesThatShowOutOfOrderWaitForTheEarlierOnes(t *testing.T) {
	m := newMemory()
	ticket := Spool{m}.Ticket(1, 1)
	_ = ticket.Open(nil)
	lease, _ := ticket.Take(0)
	var keys []string
	for n, last := range []bool{true, false, false, true, true, false} {
		file, _ := lease.HandIn(fmt.Sprint("raw/", n), last, strings.NewReader(""))
		keys = append(keys, file.Key)
	}
	for hidden, want := range []int{0, 1, 1, 1, 4, 5} {
		file := m.files[keys[hidden]]
		delete(m.files, keys[hidden])
		if files, err := ticket.HandedIn(); len(files) != want || err != nil {
			t.Errorf("without file %d, got %v and %v; want %d files", hidden, files, err, want)
		}
		m.files[keys[hidden]] = file
	}
}

func TestClosingShutsOutTheJobOfAnEarlierRelease(t *testing.T) {
	m := newMemory()
	for _, key := range []string{"order.json", "0/held", "0/data/raw", "0/data/inherited", "0/data/logs/cell.log"} {
		m.files["1-1/"+key] = &fstest.MapFile{}
	}
	if err := (Spool{m}).Ticket(1, 1).Close(func([]record.HandedIn) error { return nil }); err != nil || len(m.files) != 2 || m.files["1-1/0/data/logs/cell.log"] == nil {
		t.Errorf("got %v, and %v are left; want only the log and closed.json", err, m.files)
	}
}
