package duck

import "slices"

// Given leaves out the file that makes a table, which so becomes one of the inputs.
func (g Graph) Given(table string) Graph {
	return slices.DeleteFunc(slices.Clone(g), func(n node) bool { return n.makesAny([]string{table}) })
}
