package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"assay/internal/lib/words"
)

// writeMarkdown leaves out the plots and what is folded, so that the page fits a pull request.
func (p *Page) writeMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n%s\n\n", words.Markdown(p.Title), words.Markdown(p.Byline))
	for _, b := range p.Banners {
		fmt.Fprintf(&out, "> **%s.** %s\n\n", words.Markdown(b.Word), words.Markdown(b.Text))
	}
	for _, s := range p.Sections {
		var body string
		for _, b := range s.Blocks {
			body += b.markdown()
		}
		if body != "" {
			fmt.Fprintf(&out, "## %s\n\n%s", words.Markdown(s.Title), body)
		}
	}
	_, err := io.WriteString(w, out.String()+"The HTML form of this report adds the plots and the tables in full.\n")
	return err
}

func (b block) markdown() string {
	if b.Fold != "" {
		return ""
	}
	var items, caveats []string
	for _, t := range b.Tiles {
		items = append(items, fmt.Sprintf("- %s: **%s** (%s)", words.Markdown(t.Label), words.Markdown(t.Value), words.Markdown(t.Note)))
	}
	for _, item := range b.Items {
		items = append(items, "- "+words.Markdown(item))
	}
	for _, a := range b.Answers {
		items = append(items, fmt.Sprintf("- **%s:** %s", words.Markdown(a.Question), words.Markdown(a.Text)))
	}
	for i, c := range b.Caveats {
		text := strings.Join(c.Lines, "; ")
		if len(c.More) > 0 {
			text += fmt.Sprintf("; and %d more of this kind", len(c.More))
		}
		caveats = append(caveats, fmt.Sprintf("> %d. %s", i+1, words.Markdown(text)))
	}
	parts := []string{around("**", words.Markdown(b.Lead), "**"), strings.Join(items, "\n"), b.Table.markdown(), words.Markdown(b.Text), fenced(b.Code)}
	for _, inner := range b.Inner {
		parts = append(parts, strings.TrimSpace(inner.markdown()))
	}
	parts = append(parts, around("> **Caveats**\n", strings.Join(caveats, "\n"), ""))
	body := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	return around(around("### ", words.Markdown(b.Heading), "\n\n"), body, "\n\n")
}

// around wraps text, unless there is none.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

func fenced(code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	return around(fence+"\n", words.Printable(code, '\n', '\t'), "\n"+fence)
}

func (t *table) markdown() string {
	if t == nil {
		return ""
	}
	line := func(cells []cell, emphasis string) string {
		text := "|"
		for _, c := range cells {
			text += " " + around(emphasis, words.Markdown(c.Text), emphasis) + around(" (", words.Markdown(c.Small), ")") + " |"
		}
		return text
	}
	lines := []string{line(t.Head, ""), "|"}
	for _, c := range t.Head {
		lines[1] += pick(c.Numeric, "--:|", "---|")
	}
	for _, r := range t.Rows {
		lines = append(lines, line(r.Cells, pick(r.Class == "chosen", "**", "")))
	}
	return strings.Join(lines, "\n")
}
