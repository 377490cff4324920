package quality

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"unicode/utf16"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
)

// SheetRow is an answer for a person to score. Its ID must be one that a spreadsheet will not
// rewrite as a date or a number, as it does 1/2 and 007.
type SheetRow struct{ ID, Prompt, Expected, Output string }

// WriteSheet writes rows as CSV, with an empty score column to fill in.
func WriteSheet(w io.Writer, rows []SheetRow) error {
	// Without a byte-order mark, Excel reads UTF-8 as the local code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	records := [][]string{{"id", "prompt", "expected", "output", "score"}}
	for _, r := range rows {
		records = append(records, []string{cell(r.ID), cell(r.Prompt), cell(r.Expected), cell(r.Output), ""})
	}
	return csv.NewWriter(w).WriteAll(records)
}

// cell keeps a text's two ends within Excel's limit of 32,767 UTF-16 units. The excess would
// otherwise spill into other cells, out of reach of the formula guard.
func cell(text string) string {
	const half = 16000
	units := utf16.Encode([]rune(text))
	if len(units) > 2*half {
		text = string(utf16.Decode(units[:half])) + "\n[cut to fit a spreadsheet cell]\n" + string(utf16.Decode(units[len(units)-half:]))
	}
	return tabular.EscapeFormula(strings.ToValidUTF8(text, "\ufffd"))
}

const (
	idColumn = iota
	scoreColumn
)

// ReadScores returns a sheet's scores by id. Rows with no score are left out. isID knows the ids that were handed out.
// Only ids and scores are read, and those are ASCII, so the sheet may be saved in any encoding.
func ReadScores(path string, isID func(string) bool) (map[string]float64, error) {
	r, err := tabular.Open(path, charset.Encoding{},
		tabular.Column{What: "id", Usual: []string{"id"}},
		tabular.Column{What: "score", Usual: []string{"score"}})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	scores := map[string]float64{}
	for r.Next() {
		for _, row := range r.Swallowed() {
			if slices.ContainsFunc(row, isID) {
				return nil, r.Errorf(idColumn, `starts a row in which a quote (") swallows the next rows; close it, or remove it`)
			}
		}
		score, given, err := readScore(r)
		if err != nil {
			return nil, err
		} else if !given {
			continue
		}
		v, err := r.Value(idColumn)
		if err != nil {
			return nil, err
		} else if v.Blank() {
			return nil, r.Errorf(idColumn, "has no value, but the row has a score; restore it from the sheet as it was written")
		}
		id := strings.TrimSpace(v.Text)
		// Some spreadsheets save the formula guard, and some drop it.
		if bare := strings.TrimPrefix(id, "'"); tabular.EscapeFormula(bare) == id {
			id = bare
		}
		if earlier, seen := scores[id]; seen && earlier != score {
			return nil, r.Errorf(idColumn, "is scored %v here and %v above; keep one", score, earlier)
		}
		scores[id] = score
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return scores, nil
}

func readScore(r *tabular.Reader) (score float64, given bool, err error) {
	v, err := r.Value(scoreColumn)
	if err != nil || v.Blank() {
		return 0, false, err
	}
	score, isBool := truth(strings.TrimSpace(v.Text))
	if !isBool {
		if score, err = r.Float(scoreColumn); err != nil {
			return 0, false, err
		}
	}
	if err := checkScore(score); err != nil {
		return 0, false, r.Errorf(scoreColumn, "%w", err)
	}
	return score, true, nil
}
