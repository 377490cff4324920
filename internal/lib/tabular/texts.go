package tabular

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// readText returns the next row of a file whose one column holds texts, where a comma separates nothing.
// A line is its own text, unless it is one quoted value or starts one.
func (d *csvSource) readText() ([]string, error) {
	for {
		line, err := d.readLine()
		if err != nil {
			return nil, err
		}
		d.line = d.linesRead
		text := strings.TrimSuffix(line, "\n")
		switch {
		case strings.HasPrefix(text, `"`):
			value, err := d.unquote(line)
			if err == nil && value == text {
				err = d.checkNoWiderHeader(text)
			}
			if err != nil || !blank(value) {
				return []string{value}, err
			}
		case blank(strings.Trim(text, string(d.separator))): // a spreadsheet pads its empty rows
		case d.separator == '\t': // which no sentence holds
			return strings.Split(text, "\t"), nil
		default:
			return []string{text}, d.checkNoWiderHeader(text)
		}
	}
}

func (d *csvSource) readLine() (string, error) {
	line, err := d.text.ReadString('\n')
	switch d.linesRead++; {
	case err != nil && !errors.Is(err, io.EOF):
		return "", unreadable(d.path, err)
	case line == "":
		return "", io.EOF
	}
	return line, nil
}

// unquote reads on from a line that opens with a quote, to the one that closes it.
func (d *csvSource) unquote(first string) (string, error) {
	var value strings.Builder
	for rest := first[1:]; ; {
		before, after, found := strings.Cut(rest, `"`)
		value.WriteString(before)
		switch {
		case !found:
			var err error
			if rest, err = d.readLine(); errors.Is(err, io.EOF) {
				return "", d.badQuote(d.line)
			} else if err != nil {
				return "", err
			}
		case strings.HasPrefix(after, `"`):
			value.WriteByte('"')
			rest = after[1:]
		case strings.Trim(after, string(d.separator)+" \n") == "":
			return value.String(), nil
		case d.linesRead == d.line: // a text that opens with a quotation
			return strings.TrimSuffix(first, "\n"), nil
		default:
			return "", d.badQuote(d.line)
		}
	}
}

// checkNoWiderHeader refuses a line that names the column of texts among others: then what was taken for the header is a
// title, or another file was joined on. With a space after its commas it may be a sentence, and is only noted.
func (d *csvSource) checkNoWiderHeader(line string) error {
	separator, wanted := string(d.separator), d.seams.wanted
	if d.header == nil || len(line) > 4*mostNameBytes || !strings.Contains(line, separator) {
		return nil
	}
	names := strings.Split(line, separator)
	for i, name := range names {
		names[i] = strings.Trim(name, `" `)
	}
	switch {
	case !slices.ContainsFunc(wanted.candidates(names)[wanted.bare()], func(b binding) bool { return b.name != line }):
	case strings.Contains(line, separator+" "):
		d.doubts.add(otherHeader, d.line)
	default:
		return fmt.Errorf("%s:%d: %s looks like the header of several columns, but the file began with one; "+
			"make it the first line, or put it in quotes if it is a text", d.path, d.line, Excerpt(line))
	}
	return nil
}
