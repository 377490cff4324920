package cue

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing/fstest"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/load"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modfile"
	"cuelang.org/go/mod/module"

	"assay/internal/lib/charset"
	"assay/internal/spec"
)

// LoadStored is how package pipeline loads the copies that a run keeps of its files, in the order in which Load
// listed them. It opens no file and reaches no registry, and so its error is an errors.ErrUnsupported for an experiment
// that needs either, or more than its allowance. Only the schema applies: an earlier version may have allowed what today's other checks refuse.
func LoadStored(files []spec.File, tags []string) (*spec.Experiment, error) {
	e, err := task{Path: files[0].Path, Tags: tags, Copies: files}.load()
	if err != nil {
		return nil, err
	}
	loaded := spec.Open(e)
	loaded.Files, loaded.Locate = nil, nil
	return loaded, nil
}

func openCopies(files []spec.File, tags []string) (*loader, error) {
	// Imports may lie above the experiment's folder.
	depth := 0
	for _, f := range files {
		depth = max(depth, strings.Count(f.Path, "../"))
	}
	dir, tree := "/"+strings.Repeat("up/", depth), fstest.MapFS{}
	var own, attributes []string
	var ownPackage string
	for i, f := range files {
		text, err := charset.Decode(f.Content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		syntax, err := parser.ParseFile(f.Path, text)
		if err != nil {
			return nil, err
		}
		ast.Walk(syntax, nil, func(node ast.Node) {
			if attribute, ok := node.(*ast.Attribute); ok {
				attributes = append(attributes, attribute.Text)
			}
		})
		if ownPackage == "" && i == len(own) && path.Dir(f.Path) == "." {
			ownPackage = syntax.PackageName()
		}
		if i == len(own) && path.Dir(f.Path) == "." && slices.Contains([]string{"", ownPackage}, syntax.PackageName()) {
			own = append(own, "./"+f.Path)
		}
		tree[path.Join(dir, f.Path)[1:]] = &fstest.MapFile{Data: text}
	}
	if own == nil {
		return nil, errors.New("none of the files is in the experiment's folder")
	}
	if slices.ContainsFunc(attributes, func(text string) bool { return strings.HasPrefix(text, "@embed") }) {
		return nil, unsupported("it embeds files, which a run does not keep")
	}
	var registry noRegistry
	instance := load.Instances(own, &load.Config{
		FS: tree, Dir: dir, Tags: tagsUsed(tags, attributes), Registry: &registry,
		FromFSPath: func(name string) string { return strings.TrimPrefix(name, dir) },
	})[0]
	if registry.asked.Load() {
		return nil, unsupported("it imports a module from a registry")
	} else if instance.Err != nil {
		return nil, instance.Err
	}
	return loaderOfFiles(&spec.Experiment{Files: own}, instance), nil
}

// tagsUsed leaves out the tags that no file names. Such a tag served to leave out a file, which the run then did not keep.
func tagsUsed(tags, attributes []string) []string {
	named := strings.Join(attributes, " ")
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
		return !strings.Contains(tag, "=") && !slices.Contains(wordInAttribute.FindAllString(named, -1), tag)
	})
}

var wordInAttribute = regexp.MustCompile(`[\pL\pN_$#-]+`)

type unsupported string

func (u unsupported) Error() string      { return string(u) }
func (unsupported) Is(target error) bool { return target == errors.ErrUnsupported }

// noRegistry stands where the loader would reach the network, or the modules that this machine has fetched.
type noRegistry struct{ asked atomic.Bool }

func (r *noRegistry) refuse() error {
	r.asked.Store(true)
	return errors.ErrUnsupported
}

func (r *noRegistry) ModFile(context.Context, module.Version) (*modfile.File, error) {
	return nil, r.refuse()
}

func (r *noRegistry) Fetch(context.Context, module.Version) (module.SourceLoc, error) {
	return module.SourceLoc{}, r.refuse()
}

func (r *noRegistry) ModuleVersions(context.Context, string) ([]string, error) {
	return nil, r.refuse()
}
