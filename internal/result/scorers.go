package result

import (
	"context"

	"assay/internal/row"
)

// ReadScorerVersions gives the version of the scorer that the run has declared for each quality set.
func ReadScorerVersions(ctx context.Context, q row.Query) (map[string]int64, error) {
	sets, err := read[struct {
		Set     string `col:"eval"`
		Version int64  `col:"version"`
	}](ctx, q, "select distinct eval, coalesce(scorer_version, 1) as version from declared_evals")
	versions := map[string]int64{}
	for _, s := range sets {
		versions[s.Set] = s.Version
	}
	return versions, err
}
