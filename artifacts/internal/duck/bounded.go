package duck

import (
	"context"
	"errors"
	"fmt"

	"github.com/duckdb/duckdb-go/v2"
)

// DuckDB's own limits grow with the machine: four fifths of its memory, and buffers for every core.
// Beyond these it spills to Scratch. The values that a percentile is picked from come on top.
const (
	boundedMemory  = "850MB"
	boundedThreads = 8
)

// RunBounded runs a script over many rows, in about the same memory on any machine.
func (db *DB) RunBounded(ctx context.Context, script Script) error {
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
