package duck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// DuckDB's own limits grow with the machine: four fifths of its memory, and buffers for every core.
// Beyond these it spills to Scratch. The values that a percentile is picked from come on top.
const (
	boundedMemory  = "850MB"
	boundedThreads = 8
)

// Derive runs a script over raw tables, whose Parquet files it is given by table.
func (db *DB) Derive(ctx context.Context, files map[string][]string, script Script) error {
	var entries []string
	for _, table := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, Literal(table)+": "+Paths(files[table]))
	}
	if err := db.Exec(ctx, "set variable files = map {"+strings.Join(entries, ", ")+"}"); err != nil {
		return err
	}
	if !isSmall(files) {
		return db.runBounded(ctx, script)
	}
	// On little data, handing work between threads costs more than the work.
	if err := db.Exec(ctx, "set threads = 1"); err != nil {
		return err
	}
	return db.Run(ctx, script)
}

func isSmall(files map[string][]string) bool {
	left := int64(8 << 20)
	for _, paths := range files {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				left -= info.Size()
			}
			if left < 0 {
				return false
			}
		}
	}
	return true
}

// runBounded runs a script over many rows, in about the same memory on any machine.
func (db *DB) runBounded(ctx context.Context, script Script) error {
	// `reset` would change the setting, but leave the limit in force.
	_, before, err := db.Query(ctx, "select current_setting('memory_limit')")
	if err != nil {
		return err
	}
	liftLimit := "set memory_limit = " + Literal(fmt.Sprint(before[0][0]))
	// Footers are read by every statement, and are small. Pages are not worth the memory.
	bounds := fmt.Sprintf(`set threads = least(current_setting('threads'), %d); set memory_limit = '%s';
		set parquet_metadata_cache = true; set enable_external_file_cache = false`, boundedThreads, boundedMemory)
	if err := db.Exec(ctx, bounds); err != nil {
		return err
	}
	for _, statement := range script.statements() {
		err := db.Run(ctx, Script{statement})
		// Not every step can spill, and to use more memory is better than to leave a run without tables.
		if outOfMemory(err) {
			if err = db.Exec(ctx, liftLimit); err == nil {
				err = db.Run(ctx, Script{statement})
			}
		}
		if err != nil {
			return err
		}
	}
	return db.Exec(ctx, liftLimit)
}

func outOfMemory(err error) bool {
	failure, ok := errors.AsType[*duckdb.Error](err)
	return ok && failure.Type == duckdb.ErrorTypeOutOfMemory
}
