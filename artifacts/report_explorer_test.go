package artifacts

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/artifacts/internal/duck"
	"assay/internal/lib/testenv"
)

func (c *chromium) text(t testing.TB, expression string) (text string) {
	t.Helper()
	c.eval(t, "{ const part = (name) => document.getElementById('explorer-' + name); String("+expression+") }", &text)
	return text
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

// press sends real keys. What is no key's name is typed.
func (c *chromium) press(t testing.TB, keys ...string) {
	t.Helper()
	for _, key := range keys {
		if keyCodes[key] == 0 {
			c.call(t, "Input.insertText", map[string]any{"text": key}, nil)
			continue
		}
		for _, kind := range []string{"keyDown", "keyUp"} {
			event := map[string]any{"type": kind, "key": key, "code": key, "windowsVirtualKeyCode": keyCodes[key]}
			if key == "Enter" {
				event["text"] = "\r"
			}
			c.call(t, "Input.dispatchKeyEvent", event, nil)
		}
	}
}

// tabTo goes round the page by the Tab key until the focus is on what a selector names.
func (c *chromium) tabTo(t *testing.T, selector string) {
	t.Helper()
	quoted, _ := json.Marshal(selector)
	for range 150 {
		if c.press(t, "Tab"); c.text(t, fmt.Sprintf("document.activeElement.matches(%s)", quoted)) == "true" {
			return
		}
	}
	t.Fatalf("the Tab key does not reach %s", selector)
}

// wantLabels fails for a control that a screen reader has no name for.
func (c *chromium) wantLabels(t *testing.T) {
	var tree struct {
		Nodes []struct{ Role, Name struct{ Value any } }
	}
	c.call(t, "Accessibility.getFullAXTree", map[string]any{}, &tree)
	seen := map[any]bool{}
	roles := []any{"slider", "spinbutton", "button", "combobox", "searchbox", "application"}
	for _, node := range tree.Nodes {
		if seen[node.Role.Value] = true; slices.Contains(roles, node.Role.Value) && node.Name.Value == "" {
			t.Errorf("a %s has no name", node.Role.Value)
		}
	}
	if i := slices.IndexFunc(roles, func(role any) bool { return !seen[role] }); i >= 0 {
		t.Errorf("a screen reader finds no %s", roles[i])
	}
}

const listedCells = `[...part('cells').querySelectorAll('tr[data-cell] th')].map((th) => th.textContent)`

// Of twoCells, "after" takes 80, 200 and 360 ms at 4, 16 and 32 streams, and "before" 140, 260 and 420. Both cost 3.60 an hour.
func TestExplorerInChromium(t *testing.T) {
	browser := startChromium(t)
	run := twoCells().record(t, emptyStore(t))
	html := written(t, "html")(run.Report(t.Context()))
	live := func(t *testing.T) string { return browser.text(t, "part('live').innerText") }

	t.Run("keyboard", func(t *testing.T) {
		browser.open(t, html)
		browser.wantLabels(t)
		wantWords(t, live(t), "AS RUN", "Deploy after at 16 streams", "0.0125")
		before := browser.text(t, "document.querySelector('section').innerText")

		// 32 streams at 360 ms are 88.9 requests/s, and at 7.20 an hour, half used, 1,000 cost 0.045.
		browser.tabTo(t, "[name=e2e]")
		browser.press(t, "400")
		browser.tabTo(t, "[name=price]")
		browser.press(t, "7.2")
		browser.tabTo(t, "[type=range][aria-label=Utilization]")
		browser.press(t, slices.Repeat([]string{"ArrowLeft"}, 10)...)
		wantWords(t, live(t), "WHAT-IF", "e2e p95 300 ms → 400 ms", "Deploy after at 32 streams to hold p95 e2e ≤ 400ms: 0.0450 USD", "as run: 0.0125",
			"not confirmed", "after meets this SLO at 32 streams and misses it at 40 streams", "assay whatif "+run.Info.RunID+" --e2e 400ms --price gpu=7.2 --utilization 0.5")
		if after := browser.text(t, "document.querySelector('section').innerText"); after != before {
			t.Errorf("a what-if changed the run's own decision to:\n%s", after)
		}

		browser.tabTo(t, "#explorer-plot")
		wantWords(t, browser.text(t, "part('tip').innerText"), "after at 32 streams", "0.0450 USD", "88.9 requests/s", "e2e p95 360 ms", "what-if verdict: pass; on the frontier")
		browser.press(t, "ArrowDown")
		wantWords(t, browser.text(t, "part('tip').innerText"), "before at 32 streams", "verdict: slow")
		browser.press(t, "PageUp", "PageUp", "PageUp")
		wantWords(t, browser.text(t, "part('tip').innerText"), "after at 4 streams")
		browser.press(t, "Enter")
		wantWords(t, browser.text(t, "document.activeElement.closest('tr').nextSibling.innerText"), "m/bf16/after/gpu/chat, at 7.2 USD", "40 streams\tsweep\tfailed", "20 of 40")
		browser.photograph(t, "explorer-what-if", 1200)

		browser.tabTo(t, "#explorer-copy")
		browser.call(t, "Emulation.setFocusEmulationEnabled", map[string]any{"enabled": true}, nil)
		browser.press(t, "Enter")
		wantWords(t, browser.text(t, "getSelection()"), "assay whatif", "--utilization 0.5")

		browser.tabTo(t, "[data-key=cost]")
		if browser.press(t, "Enter", "Enter"); browser.text(t, listedCells) != "before,after" {
			t.Errorf("dearest first, the cells are %s", browser.text(t, listedCells))
		}
		browser.tabTo(t, "#explorer-filter")
		if browser.press(t, "AFT"); browser.text(t, listedCells) != "after" {
			t.Errorf("the filter left %s", browser.text(t, listedCells))
		}

		browser.tabTo(t, "[name=e2e]")
		browser.press(t, "-5")
		wantWords(t, live(t), "The figures are still for 400 ms", "--e2e 400ms")
		browser.tabTo(t, "[type=range][aria-label='TTFT p95']")
		browser.press(t, "Home")
		wantWords(t, live(t), "TTFT p95 none → ", "None of these")
		browser.tabTo(t, "#explorer-reset")
		if browser.press(t, "Enter"); strings.Contains(live(t), "--e2e") || strings.Contains(live(t), "as run:") {
			t.Errorf("after a reset it shows:\n%s", live(t))
		}
		browser.wantQuiet(t)
	})

	t.Run("phone", func(t *testing.T) {
		browser.open(t, html)
		browser.resize(t, 375)
		var at struct{ X, Y float64 }
		browser.eval(t, `dispatchEvent(new Event('resize'));
			{ const ring = document.querySelector('.choice circle'); ring.scrollIntoView({block: 'center'}); const r = ring.getBoundingClientRect(); ({X: r.x + r.width / 2, Y: r.y + r.height / 2}) }`, &at)
		tap := func() {
			for _, kind := range []string{"mousePressed", "mouseReleased"} {
				browser.call(t, "Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1, "pointerType": "pen"}, nil)
			}
		}
		tap()
		wantWords(t, browser.text(t, "part('tip').innerText"), "after at 16 streams", "0.0125 USD")
		tap()
		wantWords(t, live(t), "m/bf16/after/gpu/chat")
		const spilling = `[document.documentElement, part('live')].filter((e) => e.scrollWidth > e.clientWidth).length`
		if browser.photograph(t, "explorer-phone", 375); browser.text(t, spilling) != "0" {
			t.Error("the page scrolls sideways")
		}
		browser.wantQuiet(t)
	})

	t.Run("mouse", func(t *testing.T) {
		browser.open(t, html)
		var at struct{ X, Y float64 }
		browser.eval(t, `{ const ring = document.querySelector('.choice circle'); ring.scrollIntoView({block: 'center'}); const r = ring.getBoundingClientRect(); ({X: r.x, Y: r.y}) }`, &at)
		browser.call(t, "Input.dispatchMouseEvent", map[string]any{"type": "mouseMoved", "x": at.X, "y": at.Y}, nil)
		wantWords(t, browser.text(t, "part('tip').innerText"), "after at 16 streams", "80.0 requests/s", "e2e p95 200 ms")
	})

	t.Run("scripts off", func(t *testing.T) {
		page := browser.look(t, html, "frontier-of-loads")
		wantWords(t, page.Text, "With scripts on", "assay whatif")
		// At 4 streams "before" serves 28.6 requests/s.
		wantWords(t, strings.Join(page.Plots["frontier-of-loads"], "\n"), "before at 4 streams (sweep)\n0.0350 USD per 1,000 requests\ne2e p95 140 ms")
		if strings.Contains(page.Text, "Reset") {
			t.Error("the controls show with no script behind them")
		}
	})

	t.Run("another decision", func(t *testing.T) {
		browser.open(t, strings.Replace(html, `"perHour":3.6`, `"perHour":3.6001`, 1))
		text := browser.text(t, "document.body.innerText")
		if wantWords(t, text, "No controls.", "assay whatif "+run.Info.RunID, "at every measured load"); strings.Contains(text, "Reset") {
			t.Error("the controls are offered on figures that are not the run's")
		}
	})

	t.Run("hostile names", func(t *testing.T) {
		const hardware = `-a=b, 'c' "$(d)" <img src=x> \ ` + "`e`"
		p := pageRun{note: markupText, hardware: hardware, cells: []pageCell{
			{serving: "<script><!--<img src=x onerror=alert(1)>", workload: "__proto__", baseMS: 50, perHour: 1}, {serving: "x", workload: "__proto__", perHour: 1, failure: markupText},
		}}
		browser.open(t, written(t, "html")(p.record(t, emptyStore(t)).Report(t.Context())))
		browser.tabTo(t, "[name=price]")
		browser.press(t, "2")
		browser.tabTo(t, "#explorer-plot")
		browser.press(t, "Enter")
		wantWords(t, live(t), "Deploy <script><!--<img src=x onerror=alert(1)> at", "error: "+markupText, hardware+" an hour 1 → 2")
		if found := browser.text(t, "document.querySelectorAll('img, a, script').length"); found != "2" {
			t.Errorf("beside its data and its script, the page has more: %s in all", found)
		}
		words, err := exec.Command("sh", "-c", `assay() { printf '%s\n' "$@"; }; `+browser.text(t, "part('command').textContent")).Output()
		if err != nil || !strings.HasSuffix(string(words), "\n--price\n"+hardware+"=2\n") {
			t.Errorf("a shell reads the command as %q (%v)", words, err)
		}
		browser.wantQuiet(t)
	})
}

func TestReportOutlivesItsExplorer(t *testing.T) {
	run, sound := twoCells().record(t, emptyStore(t)), explorerSQL
	t.Cleanup(func() { explorerSQL = sound })
	explorerSQL = duck.Script{}
	html := written(t, "html")(run.Report(t.Context()))
	if wantWords(t, html, "Deploy after at 16 streams", "its figures could not be derived: "); strings.Contains(html, "<script") {
		t.Error("the page has a script, with nothing to explore")
	}
}

// moveControls gives how long each move of a slider took, until the frame after the one that shows it began.
const moveControls = `(async () => {
	const took = [], sliders = document.querySelectorAll('#explorer-live [type=range]');
	const frame = () => new Promise((shown) => requestAnimationFrame(() => setTimeout(shown)));
	for (let i = 0; i < 60; i++) {
		const slider = sliders[i % sliders.length];
		slider.scrollIntoView({block: 'center'});
		await frame();
		const start = performance.now();
		slider.value = Math.round(slider.max * (0.5 + (i * 0.37) % 0.5));
		slider.dispatchEvent(new Event('input'));
		await frame();
		took.push(performance.now() - start);
	}
	return took;
})()`

// busySeconds is the CPU time of the page's main thread, which other work on the machine does not add to.
func (c *chromium) busySeconds(t testing.TB) float64 {
	type metric struct {
		Name  string
		Value float64
	}
	var reply struct{ Metrics []metric }
	c.call(t, "Performance.getMetrics", map[string]any{}, &reply)
	return reply.Metrics[slices.IndexFunc(reply.Metrics, func(m metric) bool { return m.Name == "TaskDuration" })].Value
}

// BenchmarkExplorer moves the controls of a report of 1,000 cells, each with ten loads. The target is 100 ms a move.
func BenchmarkExplorer(b *testing.B) {
	testenv.Need(b, "ASSAY_CHROMIUM", "Chromium")
	p := largePage(1000, 1)
	for i := range p.cells {
		p.cells[i].loads = []float64{1, 2, 3, 6, 8, 12, 20, 24}
		// Twins are as much work for the page, and far less to record.
		if i >= 100 {
			p.cells[i].measuredAs = p.cells[12+i%80].name()
		}
	}
	run, start := p.record(b, emptyStore(b)), time.Now()
	_, err := run.explorable(b.Context())
	pageCheck(b, err)
	inputs, start := time.Since(start), time.Now()
	html := written(b, "html")(run.Report(b.Context()))
	report := time.Since(start)
	browser := startChromium(b)
	browser.open(b, html)
	if count := browser.text(b, "part('count').textContent"); !strings.HasSuffix(count, "of 1,000") {
		b.Fatalf("the explorer lists %q", count)
	}
	var took []float64
	browser.call(b, "Performance.enable", map[string]any{"timeDomain": "threadTicks"}, nil)
	browser.eval(b, moveControls, &took)
	busy := browser.busySeconds(b)
	browser.photograph(b, "explorer-1000", 1200)
	slices.Sort(took)
	reportFigures(b, map[string]float64{
		"cpu-ms/move": 1000 * busy / float64(len(took)), "median-move-ms": took[len(took)/2], "slowest-move-ms": took[len(took)-1], "html-MB": float64(len(html)) / 1e6,
		"report-s": report.Seconds(), "inputs/report": inputs.Seconds() / report.Seconds(),
	})
}
