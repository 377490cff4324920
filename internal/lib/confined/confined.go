// Package confined calls a function on untrusted input in a copy of this program, with bounded memory.
// Go cannot limit a goroutine's memory, but it can end a process.
package confined

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"assay/internal/lib/interrupt"
)

// ErrMemory is the error of a call that passed its limit.
var ErrMemory = errors.New("they need more memory than is allowed")

// exitMemory is the status with which a copy ends itself. Go's runtime uses 2.
const exitMemory = 70

// Function is one that runs in a process of its own. Its input and its outputs travel as JSON.
type Function[In, Out any] struct{ name string }

// request is what a copy reads.
type request[In any] struct {
	Input  In
	Memory uint64
}

// Register must be called while its package is initialized. In a copy that was started for this function it runs f and
// never returns, so that no program that imports the package has to make way for it.
func Register[In, Out any](name string, f func(input In, emit func(Out))) Function[In, Out] {
	if len(os.Args) == 1 && os.Args[0] == name {
		var r request[In]
		if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
			panic(err)
		}
		go watch(r.Memory)
		out := json.NewEncoder(os.Stdout)
		f(r.Input, func(value Out) { _ = out.Encode(value) })
		os.Exit(0)
	}
	return Function[In, Out]{name}
}

// watch ends the copy once Go holds too much memory, or its caller is gone.
func watch(limit uint64) {
	debug.SetMemoryLimit(int64(limit / 4 * 3))
	caller := os.Getppid()
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(held); held[0].Value.Uint64()-held[1].Value.Uint64() > limit || os.Getppid() != caller {
			os.Exit(exitMemory)
		}
	}
}

// Crash is the error of a copy that ended by a fault of its own.
type Crash struct{ error }

// Call returns what the function emitted, even if it did not end well. The copy works in an empty folder, which is then removed.
func (f Function[In, Out]) Call(ctx context.Context, input In, memory uint64) (outputs []Out, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	temp, err := interrupt.MkdirTemp("assay-")
	if err != nil {
		return nil, err
	}
	defer interrupt.RemoveAll(temp)
	sent, err := json.Marshal(request[In]{input, memory})
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program)
	cmd.Args, cmd.Dir, cmd.Env = []string{f.name}, temp, append(os.Environ(), "TMPDIR="+temp)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(sent), &stdout, &stderr
	err = cmd.Run()
	for lines := json.NewDecoder(&stdout); ; {
		var value Out
		if lines.Decode(&value) != nil {
			break
		}
		outputs = append(outputs, value)
	}
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return outputs, context.Cause(ctx)
	case !exited:
		return outputs, err
	case exit.ExitCode() == exitMemory:
		return outputs, ErrMemory
	case !exit.Exited():
		return outputs, fmt.Errorf("%s: %w", f.name, err)
	}
	line, _, _ := strings.Cut(stderr.String(), "\n")
	return outputs, Crash{errors.New(line)}
}
