package view

import (
	"iter"
	"slices"
)

func where[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, x := range all {
		if keep(x) {
			kept = append(kept, x)
		}
	}
	return kept
}

// find gives the first that fits, or else a zero value.
func find[T any](all []T, fits func(T) bool) (found T) {
	if i := slices.IndexFunc(all, fits); i >= 0 {
		found = all[i]
	}
	return found
}

func each[T, U any](all []T, convert func(T) U) []U {
	var converted []U
	for _, x := range all {
		converted = append(converted, convert(x))
	}
	return converted
}

// groups yields each key with its members, in the order in which the keys first appear.
func groups[T any](all []T, key func(T) string) iter.Seq2[string, []T] {
	var keys []string
	members := map[string][]T{}
	for _, x := range all {
		k := key(x)
		if members[k] == nil {
			keys = append(keys, k)
		}
		members[k] = append(members[k], x)
	}
	return func(yield func(string, []T) bool) {
		for _, k := range keys {
			if !yield(k, members[k]) {
				return
			}
		}
	}
}
