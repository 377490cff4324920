package cue

import (
	"fmt"
	"os"
	"runtime/metrics"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"assay/internal/lib/words"
)

// An axis of maxCells entries is written down in about 1 s and 120 MiB, and a cell is then expanded in about 3 ms and 200 KiB.
// CUE finds a field by going through those before it, so in the largest matrix a cell takes several times as long.
const (
	timePerPair               = 2 * time.Microsecond
	baseTime, timePerCell     = 3 * time.Second, 15 * time.Millisecond
	baseMemory, memoryPerCell = 512 << 20, 512 << 10
)

const factorVariable = "ASSAY_CUE_ALLOWANCE"

var runawayAdvice = "look for a list, a text or a comprehension that is too large: a matrix may have " + words.Count(maxCells) + " cells"

// allowance is what an evaluation may use. Time is the processor's, so that a busy machine refuses nothing more.
type allowance struct {
	factor float64
	// cells is 0 until the matrix is known to be within its limit.
	cells atomic.Int64
}

func allowanceFactor() (float64, error) {
	text := os.Getenv(factorVariable)
	if text == "" {
		return 1, nil
	}
	if factor, err := strconv.ParseFloat(text, 64); err == nil && factor > 0 {
		return factor, nil
	}
	return 0, fmt.Errorf("%s is %q; make it a number above 0, such as 4 for four times the allowance", factorVariable, text)
}

// cover raises the allowance to that of so many cells.
func (a *allowance) cover(cells int) { a.cells.Store(max(a.cells.Load(), int64(cells))) }

// excess says which part of the allowance has been passed, if any.
func (a *allowance) excess(used time.Duration, memory uint64) string {
	cells := float64(a.cells.Load())
	seconds := a.factor * (baseTime.Seconds() + cells*(timePerCell.Seconds()+min(cells, maxCells)*timePerPair.Seconds()))
	bytes := a.factor * (baseMemory + cells*memoryPerCell)
	var limit string
	switch {
	case float64(memory) > bytes:
		limit = words.Count(int64(bytes)>>20) + " MiB of memory"
	case used.Seconds() > seconds:
		limit = fmt.Sprintf("%.4g s of processor time", seconds)
	default:
		return ""
	}
	return fmt.Sprintf("takes more than %s to evaluate; %s. If it is meant, %s=%g allows four times as much",
		limit, runawayAdvice, factorVariable, 4*a.factor)
}

// awaitExcess watches this process.
func (a *allowance) awaitExcess() string {
	began := processorTime()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for {
		time.Sleep(10 * time.Millisecond)
		metrics.Read(memory)
		if excess := a.excess(processorTime()-began, memory[0].Value.Uint64()-memory[1].Value.Uint64()); excess != "" {
			return excess
		}
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
