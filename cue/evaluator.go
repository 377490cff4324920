package cue

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"

	// The evaluator checks time zones before the rest of the program is initialized.
	_ "time/tzdata"

	"assay/internal/spec"
)

// CUE cannot be interrupted, and a few lines of it can take any time and all the memory. So it is evaluated
// in a second process of this same program, which ends itself when it has used its allowance.
const evaluatorVariable = "ASSAY_CUE_EVALUATOR"

func init() {
	if os.Getenv(evaluatorVariable) != "" {
		serveEvaluation()
	}
}

// task is an experiment to evaluate: the files at Path, or else what a run stored under that name.
type task struct {
	Path     string
	Tags     []string
	IsStored bool
	Stored   []byte
	// Copies, if there are any, stand for the files.
	Copies []spec.File
	// Factor multiplies the allowance.
	Factor float64
}

// verdict has the resolved experiment, or its mistakes.
type verdict struct {
	JSON     []byte
	Mistakes string
	// Unsupported means that the experiment may be sound, but cannot be evaluated here.
	Unsupported bool
}

// evaluate returns the experiment as checked and resolved JSON.
func (t task) evaluate() (resolved []byte, err error) {
	if t.Factor, err = allowanceFactor(); err != nil {
		return nil, err
	}
	var v verdict
	if err := t.runEvaluator(&v); err != nil {
		return nil, fmt.Errorf("%s: could not be evaluated (%w)", t.Path, err)
	}
	if v.Unsupported {
		return nil, unsupported(v.Mistakes)
	}
	if v.Mistakes != "" {
		return nil, errors.New(v.Mistakes)
	}
	return v.JSON, nil
}

func (t task) runEvaluator(v *verdict) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), evaluatorVariable+"=1"), &stdout, &stderr
	// What Ctrl-C means is for this process to say. The evaluator ends when its input closes.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = gob.NewEncoder(stdin).Encode(t) // Wait says why it was not read
	if err := cmd.Wait(); err != nil {
		if strings.Contains(stderr.String(), "out of memory") {
			return errors.New("it takes more memory than there is; " + runawayAdvice)
		}
		cause, _, _ := strings.Cut(stderr.String(), "\n")
		return errors.New(strings.TrimSuffix(err.Error()+": "+cause, ": "))
	}
	return gob.NewDecoder(&stdout).Decode(v)
}

// serveEvaluation is the whole life of the evaluator.
func serveEvaluation() {
	// On more threads the collector would spend the allowance by idling.
	runtime.GOMAXPROCS(2)
	var t task
	if err := gob.NewDecoder(os.Stdin).Decode(&t); err != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but no experiment was sent: %v\n", evaluatorVariable, err)
		os.Exit(2)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	var once sync.Once
	finish := func(v verdict) {
		once.Do(func() {
			_ = gob.NewEncoder(os.Stdout).Encode(v)
			// os.Exit would wait a second under the race detector.
			syscall.Exit(0)
		})
	}
	a := &allowance{factor: t.Factor}
	go func() { finish(verdict{Mistakes: t.Path + ": " + a.awaitExcess(), Unsupported: true}) }()
	resolved, err := t.resolve(a)
	if err != nil {
		finish(verdict{Mistakes: err.Error(), Unsupported: errors.Is(err, errors.ErrUnsupported)})
	}
	finish(verdict{JSON: resolved})
}
