package words

import (
	"fmt"
	"slices"
)

// AtMost keeps the first n of a list, and counts the rest in one more item.
func AtMost(items []string, n int) []string {
	if len(items) <= n {
		return items
	}
	return append(slices.Clone(items[:n]), fmt.Sprintf("and %d more", len(items)-n))
}
