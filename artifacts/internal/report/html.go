// Package report renders a page as HTML or as Markdown, for people to read and forward.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
	"assay/internal/view"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	styles string
)

// policy lets the page use its own style sheet and nothing else: no script, and no request.
func policy() string {
	sum := sha256.Sum256([]byte(styles))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; img-src data:; base-uri 'none'; form-action 'none'"
}

// HTML renders one file that needs no other, with the charts.
type HTML struct{}

// Render implements view.Renderer.
func (HTML) Render(w io.Writer, p view.Page) error {
	// The chart package escapes every word that it draws; the template escapes the rest.
	t, err := template.New("page").Funcs(template.FuncMap{
		"policy": policy,
		"styles": func() template.CSS { return template.CSS(styles) },
		"plot":   func(c view.Chart) template.HTML { return template.HTML(chart.SVG(c)) },
		"swatch": func(s view.Series) template.HTML { return template.HTML(chart.Swatch(s)) },
		"parts":  func(name string) []string { return strings.SplitAfter(name, "/") },
	}).Parse(layout)
	if err != nil {
		return err
	}
	var page strings.Builder
	if err := t.Execute(&page, p); err != nil {
		return err
	}
	// A control that reverses the direction of text could reorder the digits beside it.
	_, err = io.WriteString(w, words.Printable(page.String(), '\n', '\t'))
	return err
}
