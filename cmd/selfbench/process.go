package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"assay/internal/deploy/telemetry"
)

const memoryInterval = 50 * time.Millisecond

// usage is what a process and its descendants took.
type usage struct {
	cpu    time.Duration
	memory []reading
}

// offlineEnv keeps a tool from calling home, and from sending loopback traffic to a proxy.
var offlineEnv = []string{"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1",
	"NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost"}

// watch runs a command in dir for no longer than the limit. beside, if set, runs until its context ends with the command.
func watch(ctx context.Context, limit time.Duration, dir string, args []string, beside func(context.Context, *os.Process)) (usage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not done in %s", limit))
	defer cancel()
	// A file, unlike a pipe, needs no reader and is not held open by a child that lingers.
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return usage{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = dir, log, log, slices.Concat(os.Environ(), offlineEnv)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	if beside != nil {
		go beside(ctx, cmd.Process)
	}
	sampled := make(chan usage)
	go func() { sampled <- sample(ctx, cmd.Process.Pid) }()

	err = cmd.Wait()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel()
	u := <-sampled
	if err != nil {
		text, _ := os.ReadFile(log.Name())
		return u, fmt.Errorf("%w: %s", err, lastLines(text))
	}
	// The kernel's total is exact, but lacks any descendant that its parent did not wait for.
	u.cpu = max(u.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return u, nil
}

func sample(ctx context.Context, pid int) (u usage) {
	tree := telemetry.NewTree(pid).Source()
	for pause(ctx, memoryInterval) {
		values, _ := tree.Read(ctx)
		for _, v := range values {
			switch v.Metric {
			case "process_cpu_s":
				u.cpu = time.Duration(v.Value * float64(time.Second))
			case "process_memory_bytes":
				u.memory = append(u.memory, reading{time.Now(), v.Value})
			}
		}
	}
	return u
}

// output runs a command that is not being measured.
func output(ctx context.Context, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(args[0]), err, lastLines(complaint.Bytes()))
	}
	return string(bytes.TrimSpace(text)), nil
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func lastLines(text []byte) string {
	lines := strings.Split(string(bytes.TrimSpace(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n    ")
}
