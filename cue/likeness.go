package cue

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"assay/internal/spec"
)

// rule is one field of `cells`, such as `[_]: C={...}`.
type rule struct {
	applies func(cell string) bool
	// tied are the axes that it refines or reads.
	tied []string
}

// likenessOfFiles tells cells apart by the rules that apply to them, and by their entries on the axes of those rules.
// It is nil unless the syntax alone shows all that the files do with `cells`.
func likenessOfFiles(files []*ast.File) likeness {
	var rules []rule
	for _, file := range files {
		found, ok := rulesIn(file)
		if !ok {
			return nil
		}
		rules = append(rules, found...)
	}
	return func(p point) (kind string, tied []string) {
		name := p.name()
		for i, r := range rules {
			if r.applies(name) {
				kind, tied = kind+strconv.Itoa(i)+" ", append(tied, r.tied...)
			}
		}
		for i, axis := range spec.Axes {
			if slices.Contains(tied, axis) {
				kind += "/" + p[i]
			}
		}
		return kind, tied
	}
}

func rulesIn(file *ast.File) (rules []rule, ok bool) {
	top, ok := namedFields(file.Decls)
	declared := map[ast.Node]bool{}
	for _, cells := range top["cells"] {
		declared[cells.Label] = true
		body, isStruct := cells.Value.(*ast.StructLit)
		if !isStruct {
			return nil, false
		}
		fields, onlyFields := fieldsOf(body.Elts)
		ok = ok && onlyFields
		for _, f := range fields {
			tied, known := axesOf(f.Value)
			r := rule{cellsNamedBy(f.Label), tied}
			rules, ok = append(rules, r), ok && known && r.applies != nil
		}
	}
	// Through these names another field could read the cells.
	ast.Walk(file, nil, func(node ast.Node) {
		if id, isIdent := node.(*ast.Ident); isIdent && !declared[id] && slices.Contains([]string{"cells", "#Experiment", "self", "__self"}, id.Name) {
			ok = false
		}
	})
	return rules, ok
}

// fieldsOf lists a struct's fields, with those under an `if` or a `for`. It is not ok if an embedding may bring others.
func fieldsOf(decls []ast.Decl) (fields []*ast.Field, ok bool) {
	for _, decl := range decls {
		switch d := decl.(type) {
		case *ast.Package, *ast.ImportDecl, *ast.LetClause, *ast.Attribute, *ast.CommentGroup:
		case *ast.Field:
			if fields = append(fields, d); d.Alias != nil {
				return nil, false
			}
		case *ast.Comprehension:
			body, isStruct := d.Value.(*ast.StructLit)
			if !isStruct || d.Fallback != nil {
				return nil, false
			}
			inner, ok := fieldsOf(body.Elts)
			if fields = append(fields, inner...); !ok {
				return nil, false
			}
		default:
			return nil, false
		}
	}
	return fields, true
}

// namedFields is not ok if any label is computed, a pattern or an alias.
func namedFields(decls []ast.Decl) (map[string][]*ast.Field, bool) {
	fields, ok := fieldsOf(decls)
	named := map[string][]*ast.Field{}
	for _, f := range fields {
		name, plain := plainLabel(f.Label)
		named[name], ok = append(named[name], f), ok && plain
	}
	return named, ok
}

func plainLabel(label ast.Label) (string, bool) {
	if id, ok := label.(*ast.Ident); ok {
		return id.Name, true
	}
	return plainText(label)
}

func plainText(node ast.Node) (string, bool) {
	lit, ok := node.(*ast.BasicLit)
	if !ok || lit.Kind != token.STRING {
		return "", false
	}
	text, err := literal.Unquote(lit.Value)
	return text, err == nil
}

// cellsNamedBy knows a cell's name, `[_]`, `[string]`, `[=~"..."]` and `[!~"..."]`, and is nil for any other label.
func cellsNamedBy(label ast.Label) func(cell string) bool {
	if name, ok := plainText(label); ok {
		return func(cell string) bool { return cell == name }
	}
	list, ok := label.(*ast.ListLit)
	if !ok || len(list.Elts) != 1 {
		return nil
	}
	switch x := list.Elts[0].(type) {
	case *ast.Ident:
		// A name that resolves to nothing in the file is the language's own.
		if x.Name == "_" || x.Name == "string" && x.Node == nil {
			return func(string) bool { return true }
		}
	case *ast.UnaryExpr:
		text, ok := plainText(x.X)
		if pattern, err := regexp.Compile(text); ok && err == nil && (x.Op == token.MAT || x.Op == token.NMAT) {
			return func(cell string) bool { return pattern.MatchString(cell) == (x.Op == token.MAT) }
		}
	}
	return nil
}

// axesOf finds the axes that a rule declares as fields, or selects from its alias. It is not ok if the alias is used whole.
func axesOf(value ast.Expr) (tied []string, ok bool) {
	var alias string
	if a, aliased := value.(*ast.Alias); aliased {
		alias, value = a.Ident.Name, a.Expr
	}
	body, isStruct := value.(*ast.StructLit)
	if !isStruct {
		return nil, false
	}
	fields, ok := namedFields(body.Elts)
	touched := slices.Collect(maps.Keys(fields))
	ast.Walk(body, func(node ast.Node) bool {
		switch x := node.(type) {
		case *ast.SelectorExpr:
			if id, isIdent := x.X.(*ast.Ident); isIdent && id.Name == alias {
				name, plain := plainLabel(x.Sel)
				touched, ok = append(touched, name), ok && plain
				return false
			}
		case *ast.Ident:
			ok = ok && x.Name != alias
		}
		return true
	}, nil)
	return slices.DeleteFunc(touched, func(name string) bool { return !slices.Contains(spec.Axes, name) }), ok
}

// likenessOfStored tells the written-out cells of a stored experiment apart by all that they add to the matrix.
func likenessOfStored(matrix, cells map[string]any) likeness {
	return func(p point) (string, []string) {
		cell, ok := cells[p.name()].(map[string]any)
		if !ok {
			return p.name(), spec.Axes
		}
		var tied []string
		own := maps.Clone(cell)
		for i, axis := range spec.Axes {
			if entries, _ := matrix[axis].(map[string]any); reflect.DeepEqual(cell[axis], entries[p[i]]) {
				delete(own, axis)
			} else {
				// The entry's name counts too, since the cell must agree with that entry.
				own[axis], tied = []any{p[i], cell[axis]}, append(tied, axis)
			}
		}
		kind, _ := json.Marshal(own) // it was JSON before
		return string(kind), tied
	}
}
