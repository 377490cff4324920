package artifacts

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"assay/artifacts/internal/columnar"
)

// seenPage is what the browser laid out.
type seenPage struct {
	Text string
	// Plots has the hover text of each mark that is drawn inside its plot, by the plot's kind.
	Plots map[string][]string
	// Tables has each row's cells by their headings. Small print follows a cell's text after a line break.
	Tables map[string][]map[string]string
	Faults []string
}

const readPage = `(() => {
	const page = {Text: document.body.innerText, Plots: {}, Tables: {}, Faults: []};
	if (document.documentElement.scrollWidth > innerWidth) page.Faults.push('the page scrolls sideways');
	if (getComputedStyle(document.body).maxWidth === 'none') page.Faults.push('the style sheet was not applied');
	for (const e of document.body.querySelectorAll('script:not(#explorer-data, #explorer-data + script), img, a, iframe, style, [style], [onerror]')) page.Faults.push('it holds ' + e.outerHTML);
	for (const figure of document.querySelectorAll('figure')) {
		const svg = figure.querySelector('svg'), box = svg.getBoundingClientRect(), kind = figure.dataset.plot;
		page.Plots[kind] ??= [];
		for (const e of svg.querySelectorAll('.mark, text')) {
			const r = e.getBoundingClientRect();
			if (!r.width || r.left < box.left - 1 || r.right > box.right + 1 || r.top < box.top - 1 || r.bottom > box.bottom + 1) {
				page.Faults.push(kind + ' does not show ' + e.textContent);
			} else if (e.matches('.mark')) {
				page.Plots[kind].push(e.textContent);
			}
		}
	}
	for (const table of document.querySelectorAll('table[data-table]')) {
		const heads = [...table.tHead.rows[0].cells].map(c => c.textContent);
		const text = c => [...c.childNodes].map(n => (n.nodeName === 'SMALL' ? '\n' : '') + n.textContent).join('');
		page.Tables[table.dataset.table] = [...table.tBodies[0].rows].map(r => Object.fromEntries([...r.cells].map((c, i) => [heads[i], text(c)])));
	}
	return page;
})()`

// look opens a page with scripts off, on a desk's screen and on a phone's, and wants each of the plots drawn on both.
func (c *chromium) look(t *testing.T, html string, plots ...string) seenPage {
	t.Helper()
	c.call(t, "Emulation.setScriptExecutionDisabled", map[string]any{"value": true}, nil)
	defer c.call(t, "Emulation.setScriptExecutionDisabled", map[string]any{"value": false}, nil)
	c.open(t, html)
	var page seenPage
	for _, width := range []int{1200, 360} {
		page = seenPage{}
		c.resize(t, width)
		c.eval(t, readPage, &page)
		c.photograph(t, filepath.Base(t.Name())+"-"+strconv.Itoa(width), width)
		for _, fault := range page.Faults {
			t.Errorf("at %d pixels %s", width, fault)
		}
		for _, kind := range plots {
			if len(page.Plots[kind]) == 0 {
				t.Errorf("at %d pixels the plot %q has no mark", width, kind)
			}
		}
	}
	return page
}

// decided is a row of decision.parquet, read with no SQL and no code of the report's.
type decided struct {
	Cell    string   `col:"cell"`
	Load    *float64 `col:"feasible_load"`
	PerHour *float64 `col:"requests_per_hour"`
	Peak    *float64 `col:"peak_output_tokens_per_s"`
	Cost    *float64 `col:"cost_per_request"`
	Low     *float64 `col:"cost_per_request_low"`
	High    *float64 `col:"cost_per_request_high"`
}

// showsRounded reports whether text is a figure to three significant digits, or a dash for a null.
func showsRounded(text string, figure *float64, scale float64) bool {
	if figure == nil {
		return text == "–" || text == ""
	}
	shown, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	return err == nil && math.Abs(shown-scale**figure) <= 0.5001*math.Pow(10, math.Floor(math.Log10(scale**figure))-2)
}

func holdAgainstParquet(t *testing.T, run *Run, page seenPage, table string) {
	rows, err := columnar.Read[decided](filepath.Join(run.Dir(), "data", "tables", "decision.parquet"))
	pageCheck(t, err)
	if len(page.Tables[table]) != len(rows) {
		t.Fatalf("the page has %d rows, and the Parquet file %d", len(page.Tables[table]), len(rows))
	}
	for _, want := range rows {
		name := strings.Split(want.Cell, "/")[2]
		got := page.Tables[table][slices.IndexFunc(page.Tables[table], func(r map[string]string) bool { return r["Cell"] == name })]
		cost, ends, _ := strings.Cut(got["USD per 1,000 requests"], "\n")
		low, high, _ := strings.Cut(ends, " to ")
		if !showsRounded(cost, want.Cost, 1000) || !showsRounded(low, want.Low, 1000) || !showsRounded(high, want.High, 1000) ||
			!showsRounded(got["Capacity, streams"], want.Load, 1) || !showsRounded(got["Requests an hour"], want.PerHour, 1) ||
			!showsRounded(got["Peak tokens/s"], want.Peak, 1) {
			t.Errorf("%s: the page has %q, which the Parquet file has not", name, got)
		}
		if want.Cost != nil && !slices.ContainsFunc(page.Plots["frontier"], func(tip string) bool { return strings.HasPrefix(tip, name+"\n"+cost+" USD") }) {
			t.Errorf("%s: no mark of the frontier gives its cost of %s", name, cost)
		}
	}
}

func wantWords(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, words := range wanted {
		if !strings.Contains(text, words) {
			t.Errorf("%q is missing from:\n%.3000s", words, text)
		}
	}
}

func TestReportInChromium(t *testing.T) {
	browser, store := startChromium(t), emptyStore(t)
	first := twoCells().record(t, store)

	t.Run("two-cells", func(t *testing.T) {
		page := browser.look(t, written(t, "html")(first.Report(t.Context())), "cost", "frontier", "curve-e2e", "latency-by-load", "throughput", "outcomes",
			"percentiles-e2e", "percentiles-ttft", "percentiles-tpot", "percentiles-stall", "cold", "ready", "lengths", "composite", "quality",
			"shape-input", "shape-output", "telemetry-queue")
		holdAgainstParquet(t, first, page, "decision")
		// 16 streams at 200 ms are 80 requests/s, of 20 tokens; at 3.60 an hour, 1,000 cost 0.0125.
		// A million an hour take 4 of those, and 5 that take 260 ms: a bill of 20 % less.
		wantWords(t, page.Text, "Deploy after at 16 streams", "0.0125 USD", "20 % less", "SLO 300 ms", "collapse", "floor 0.500")
		wantWords(t, strings.Join(page.Plots["curve-e2e"], "\n"), "after at 16 streams (capacity)\nverdict: pass\n1,600 tokens/s, 80.0 requests/s\ne2e p95 200 ms")
		wantWords(t, strings.Join(page.Plots["outcomes"], "\n"), "20 valid of 40 requests\n20 rejected")
	})
	t.Run("200-cells", func(t *testing.T) {
		run := manyCells(200).record(t, emptyStore(t))
		page := browser.look(t, written(t, "html")(run.Report(t.Context())), "cost", "frontier", "curve-e2e", "outcomes")
		if rows, all := len(page.Tables["decision"]), len(page.Tables["decision-all"]); rows > 20 || all != 200 {
			t.Errorf("the decision opens with %d rows, and the last table has %d", rows, all)
		}
		holdAgainstParquet(t, run, browser.look(t, written(t, "html")(run.FullReport(t.Context()))), "decision-all")
		// That is the most that GitHub takes in a comment.
		if size := len(written(t, "md")(run.Report(t.Context()))); size > 65536 {
			t.Errorf("the Markdown has %d bytes", size)
		}
	})
	t.Run("nothing-passes", func(t *testing.T) {
		p := twoCells()
		p.limitMS = 50
		page := browser.look(t, written(t, "html")(p.record(t, emptyStore(t)).Report(t.Context())), "curve-e2e", "outcomes")
		wantWords(t, page.Text, "Deploy none of these", "80.0 ms", "after at 4 streams; the limit is 50.0 ms", "no figures for: cost at the SLO")
	})
	t.Run("markup", func(t *testing.T) {
		p := pageRun{note: markupText, cells: []pageCell{{serving: "<b>&amp;<img src=x>", baseMS: 50, perHour: 1}, {serving: "x", failure: markupText}}}
		page := browser.look(t, written(t, "html")(p.record(t, emptyStore(t)).Report(t.Context())), "cost")
		wantWords(t, page.Text, "Deploy <b>&amp;<img src=x> at", "not measured: "+markupText)
		wantWords(t, page.Plots["cost"][0], "<b>&amp;<img src=x>\n")
	})

	later := twoCells()
	later.commit, later.cells[1].baseMS = strings.Repeat("b", 40), 120
	second := later.record(t, store)
	t.Run("comparison", func(t *testing.T) {
		c, err := Compare(Side{Run: first}, Side{Run: second})
		pageCheck(t, err)
		defer c.Close()
		page := browser.look(t, written(t, "html")(c.Report(t.Context(), "B is slower.")), "ratios", "curve-e2e")
		// At 4 streams 80 ms became 160 ms; at capacity 200 ms became 280 ms.
		wantWords(t, strings.Join(page.Plots["ratios"], "\n"), "worse\nA 80.0 ms, B 160 ms\nratio 2.00")
		wantWords(t, page.Text, "B is slower.", "40 % more")
	})
	t.Run("history", func(t *testing.T) {
		all, err := store.All()
		pageCheck(t, err)
		defer all.Close()
		page := browser.look(t, written(t, "html")(all.History(t.Context(), later.cells[1].name())), "history")
		wantWords(t, strings.Join(page.Plots["history"], "\n"), "aaaaaaa, run", "0.0125 USD", "bbbbbbb, run", "0.0175 USD")
	})
}
