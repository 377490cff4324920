// Package render writes to a terminal or a pipe: a table as aligned text, CSV, JSON or Markdown, and a page in brief.
package render

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"assay/artifacts"
	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
)

// Formats are the values that Write takes.
var Formats = []string{"table", "csv", "json", "md"}

// Write keeps every digit in CSV and JSON, and three in the formats that are for the eye.
func Write(to io.Writer, format string, t *artifacts.Table) error {
	w := bufio.NewWriter(to)
	var err error
	switch format {
	case "csv":
		err = writeCSV(w, t)
	case "json":
		err = writeJSON(w, t)
	case "md":
		writeMarkdown(w, t)
	default:
		writeAligned(w, t)
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

func writeCSV(w io.Writer, t *artifacts.Table) error {
	out := csv.NewWriter(w)
	record := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		record[i] = tabular.EscapeFormula(column)
	}
	_ = out.Write(record)
	for _, row := range t.Rows {
		for i, value := range row {
			record[i] = exact(value)
			if _, isText := value.(string); isText {
				record[i] = tabular.EscapeFormula(record[i])
			}
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

func writeJSON(w *bufio.Writer, t *artifacts.Table) error {
	separator := "[\n"
	for _, row := range t.Rows {
		fields := make([]string, len(row))
		for i, value := range row {
			key, _ := json.Marshal(t.Columns[i])
			text, err := json.Marshal(finite(value))
			if err != nil {
				return err
			}
			fields[i] = string(key) + ":" + string(text)
		}
		fmt.Fprint(w, separator, "{", strings.Join(fields, ","), "}")
		separator = ",\n"
	}
	if len(t.Rows) == 0 {
		fmt.Fprint(w, "[")
	}
	fmt.Fprint(w, "]\n")
	return nil
}

// finite turns what JSON has no number for into null.
func finite(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case []any:
		for i := range v {
			v[i] = finite(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = finite(v[key])
		}
	}
	return value
}

func exact(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case []any, map[string]any:
		text, _ := json.Marshal(finite(v))
		return string(text)
	}
	return fmt.Sprint(value)
}

// Figure is a number that has already been put into words. It is aligned as a number.
type Figure string

// Null stands for a missing value where a person reads it.
const Null = "–"

func readable(value any) (text string, numeric bool) {
	switch v := value.(type) {
	case nil:
		return Null, true
	case Figure:
		return string(v), true
	case int64:
		return exact(v), true
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e15 {
			return words.Count(int64(v)), true
		}
		return words.Figure(v), true
	case time.Time:
		return v.Format(time.DateTime), false
	}
	return words.Printable(exact(value)), false
}

// grid gives every value as text, the header first, and says which columns hold only numbers.
func grid(t *artifacts.Table) (lines [][]string, numeric []bool) {
	header := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		header[i], numeric = words.Printable(column), append(numeric, true)
	}
	lines = append(lines, header)
	for _, row := range t.Rows {
		line := make([]string, len(row))
		for i, value := range row {
			text, isNumber := readable(value)
			line[i], numeric[i] = text, numeric[i] && isNumber
		}
		lines = append(lines, line)
	}
	return lines, numeric
}

func writeAligned(w io.Writer, t *artifacts.Table) {
	lines, numeric := grid(t)
	widths := make([]int, len(t.Columns))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], runewidth.StringWidth(text))
		}
	}
	for _, line := range lines {
		for i, text := range line {
			if numeric[i] {
				line[i] = runewidth.FillLeft(text, widths[i])
			} else {
				line[i] = runewidth.FillRight(text, widths[i])
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

func writeMarkdown(w io.Writer, t *artifacts.Table) {
	lines, numeric := grid(t)
	for n, line := range lines {
		for i, text := range line {
			if n == 0 || !numeric[i] {
				line[i] = words.Markdown(text)
			}
		}
		fmt.Fprintln(w, "|", strings.Join(line, " | "), "|")
		if n > 0 {
			continue
		}
		for _, right := range numeric {
			fmt.Fprint(w, map[bool]string{true: "|--:", false: "|---"}[right])
		}
		fmt.Fprintln(w, "|")
	}
}
