package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/view"
)

// Markdown leaves out the charts and what is folded, so that the page fits a pull request.
type Markdown struct{}

// Render implements view.Renderer.
func (Markdown) Render(w io.Writer, p view.Page) error {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n\n%s\n\n", words.Markdown(p.Title), words.Markdown(p.Byline))
	for _, b := range p.Banners {
		fmt.Fprintf(&out, "> **%s.** %s\n\n", words.Markdown(b.Word), words.Markdown(b.Text))
	}
	for _, s := range p.Sections {
		var body string
		for _, b := range s.Blocks {
			body += markdownBlock(b)
		}
		if body != "" {
			fmt.Fprintf(&out, "## %s\n\n%s", words.Markdown(s.Title), body)
		}
	}
	_, err := io.WriteString(w, out.String()+"The HTML form of this report adds the plots and the tables in full.\n")
	return err
}

func markdownBlock(b view.Block) string {
	if b.Fold != "" || b.Explorer != nil {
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
		items = append(items, fmt.Sprintf("- **%s:** %s", words.Markdown(a.Question), words.Markdown(a.Answer)))
	}
	for i, c := range b.Caveats {
		text := strings.Join(c.Lines, "; ")
		if len(c.More) > 0 {
			text += fmt.Sprintf("; and %d more of this kind", len(c.More))
		}
		caveats = append(caveats, fmt.Sprintf("> %d. %s", i+1, words.Markdown(text)))
	}
	parts := []string{around("**", words.Markdown(b.Lead), "**"), strings.Join(items, "\n"), markdownTable(b.Table), words.Markdown(b.Text), fenced(b.Code)}
	for _, inner := range b.Inner {
		parts = append(parts, strings.TrimSpace(markdownBlock(inner)))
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

func markdownTable(t *view.Table) string {
	if t == nil {
		return ""
	}
	var out strings.Builder
	rule := "|"
	for _, c := range t.Columns {
		fmt.Fprintf(&out, "| %s ", words.Markdown(c.Head))
		if c.Numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	out.WriteString("|\n" + rule)
	for _, r := range t.Rows {
		var bold string
		if r.Emphasis == view.Chosen {
			bold = "**"
		}
		out.WriteString("\n|")
		for _, v := range r.Values {
			fmt.Fprintf(&out, " %s%s |", around(bold, words.Markdown(v.String()), bold), around(" (", words.Markdown(v.SmallPrint()), ")"))
		}
	}
	return out.String() + around("\n\n", words.Markdown(t.Caption), "")
}
