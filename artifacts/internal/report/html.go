// Package report renders a page as HTML or as Markdown, for people to read and forward.
package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
	"assay/internal/view"
)

//go:embed page.html page.css explorer
var files embed.FS

var (
	layout = joinFiles("page.html", "explorer/*.html")
	styles = joinFiles("page.css", "explorer/*.css")
	script = joinFiles("explorer/*.js")
)

// joinFiles takes the files of each pattern in name order.
func joinFiles(patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern)
		for _, name := range names {
			text, _ := files.ReadFile(name)
			all.Write(text)
		}
	}
	return all.String()
}

// policy lets the page use its own style sheet and script and nothing else: no other code, and no request.
func policy(scripted bool) string {
	only := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	policy := "default-src 'none'; style-src " + only(styles) + "; img-src data:; base-uri 'none'; form-action 'none'"
	if scripted {
		policy += "; script-src " + only(script) + "; require-trusted-types-for 'script'"
	}
	return policy
}

// everyStyle lets the script draw a cell as the charts do. It starts with the muted one.
func everyStyle() (all []view.Series) {
	for style := view.Muted; style < view.Styles; style++ {
		all = append(all, view.Series{Style: style})
	}
	return all
}

// HTML renders one file that needs no other, with the charts.
type HTML struct{}

// Render implements view.Renderer.
func (HTML) Render(w io.Writer, p view.Page) error {
	// The chart package escapes every word that it draws; the template escapes the rest.
	t, err := template.New("page").Funcs(template.FuncMap{
		"policy":     policy,
		"everyStyle": everyStyle,
		"script":     func() template.JS { return template.JS(script) },
		"styles":     func() template.CSS { return template.CSS(styles) },
		"plot":       func(c view.Chart) template.HTML { return template.HTML(chart.SVG(c)) },
		"swatch":     func(s view.Series) template.HTML { return template.HTML(chart.Swatch(s)) },
		"parts":      func(name string) []string { return strings.SplitAfter(name, "/") },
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
