package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/result"
)

// findSide reads RUN, CELL or RUN:CELL. A cell's name wins over a run's id that happens to start or end with it.
func findSide(ctx context.Context, store *artifacts.Store, ref, arg string) (artifacts.Side, error) {
	name, explicit := arg, false
	if i := strings.LastIndex(arg, ":"); i >= 0 && !strings.HasPrefix(arg[i:], "://") {
		ref, name, explicit = arg[:i], arg[i+1:], true
	}
	var cells []string
	run, openErr := openWithCell(ctx, store, ref, name)
	if openErr == nil {
		var err error
		if cells, err = result.ReadCellNames(ctx, queryOf(run)); err != nil {
			run.Close()
			return artifacts.Side{}, err
		}
		found := cellsNamed(cells, name)
		if len(found) == 1 {
			return artifacts.Side{Run: run, Cell: found[0]}, nil
		}
		run.Close()
		if len(found) > 1 {
			return artifacts.Side{}, fmt.Errorf("%q could be any of these cells:%s", name, listSome(found))
		}
	}
	whole, err := store.Open(arg)
	if err == nil {
		return artifacts.Side{Run: whole}, nil
	}
	if explicit && openErr == nil {
		err = fmt.Errorf("%s is no run's name", arg)
	}
	if cells == nil {
		if explicit {
			err = cmp.Or(openErr, err)
		}
		return artifacts.Side{}, err
	}
	return artifacts.Side{}, fmt.Errorf("%w\nnor is %q one of these cells:%s", err, name, listSome(cells))
}

// openWithCell opens a run. Of a commit with several experiments, it takes the first that has the cell.
func openWithCell(ctx context.Context, store *artifacts.Store, ref, name string) (*artifacts.Run, error) {
	if runs := store.OfCommit(ref); len(runs) > 1 {
		for _, run := range runs {
			if cells, _ := result.ReadCellNames(ctx, queryOf(run)); len(cellsNamed(cells, name)) > 0 {
				return run, nil
			}
			run.Close()
		}
	}
	return store.Open(ref)
}

// cellsNamed finds the cells that have the name's parts among theirs, in order.
func cellsNamed(cells []string, name string) []string {
	found := map[string]bool{}
	for _, cell := range cells {
		wanted := strings.Split(name, "/")
		for part := range strings.SplitSeq(cell, "/") {
			if len(wanted) > 0 && wanted[0] == part {
				wanted = wanted[1:]
			}
		}
		if len(wanted) == 0 {
			found[cell] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// findCell finds the one of a store's cells that a name fits.
func findCell(cells []string, name string) ([]string, error) {
	switch found := cellsNamed(cells, name); len(found) {
	case 1:
		return found, nil
	case 0:
		return nil, fmt.Errorf("%q is none of the store's cells:%s", name, listSome(cells))
	default:
		return nil, fmt.Errorf("%q could be any of these cells:%s", name, listSome(found))
	}
}

// listSome lists the first few names, a line each.
func listSome(names []string) string {
	const most = 12
	list := "\n  " + strings.Join(names[:min(len(names), most)], "\n  ")
	if len(names) > most {
		list += fmt.Sprintf("\n  and %d more", len(names)-most)
	}
	return list
}
