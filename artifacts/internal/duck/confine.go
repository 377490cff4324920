package duck

import (
	"context"
	"strings"
)

// Confine keeps SQL, from now on, away from every file but these and those under Scratch. DuckDB lets nothing undo it.
func (db *DB) Confine(ctx context.Context, paths []string) error {
	var allowed []string
	for _, path := range paths {
		allowed = append(allowed, Literal(path))
		if pattern := unglob.Replace(path); pattern != path {
			allowed = append(allowed, Literal(pattern))
		}
	}
	return db.Exec(ctx, "set allowed_paths = ["+strings.Join(allowed, ", ")+"]; set allowed_directories = ["+Literal(db.Scratch)+
		"]; set enable_external_access = false")
}
