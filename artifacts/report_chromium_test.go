package artifacts

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"assay/internal/lib/testenv"
)

// chromium is one tab of a headless browser that is offline, driven over the DevTools protocol on a pair of pipes.
type chromium struct {
	to      *os.File
	from    *bufio.Reader
	id      int
	session string
	// events are the methods and parameters of what the tab has reported since its page was opened.
	events []string
}

func startChromium(t testing.TB) *chromium {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(testenv.Need(t, "ASSAY_CHROMIUM", "Chromium"), args...)
	commands, to, err := os.Pipe()
	pageCheck(t, err)
	from, replies, err := os.Pipe()
	pageCheck(t, err)
	cmd.ExtraFiles = []*os.File{commands, replies}
	pageCheck(t, cmp.Or(from.SetReadDeadline(time.Now().Add(9*time.Minute)), cmd.Start(), commands.Close(), replies.Close()))
	// The browser leaves when its pipe is closed.
	t.Cleanup(func() { _, _, _ = to.Close(), cmd.Wait(), from.Close() })

	c := &chromium{to: to, from: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	c.call(t, "Target.createTarget", map[string]any{"url": "about:blank"}, &tab)
	c.call(t, "Target.attachToTarget", map[string]any{"targetId": tab.TargetID, "flatten": true}, &tab)
	c.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		c.call(t, domain+".enable", map[string]any{}, nil)
	}
	c.call(t, "Network.emulateNetworkConditions", map[string]any{"offline": true, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}, nil)
	return c
}

func (c *chromium) call(t testing.TB, method string, params map[string]any, result any) {
	t.Helper()
	c.id++
	request := map[string]any{"id": c.id, "method": method, "params": params}
	if c.session != "" {
		request["sessionId"] = c.session
	}
	encoded, _ := json.Marshal(request)
	_, err := c.to.Write(append(encoded, 0))
	pageCheck(t, err)
	for {
		id, reply := c.next(t)
		if id == c.id && result != nil {
			pageCheck(t, json.Unmarshal(reply, result))
		}
		if id == c.id {
			return
		}
	}
}

func (c *chromium) next(t testing.TB) (id int, result json.RawMessage) {
	t.Helper()
	encoded, err := c.from.ReadBytes(0)
	pageCheck(t, err)
	var message struct {
		ID                    int
		Method                string
		Params, Result, Error json.RawMessage
	}
	pageCheck(t, json.Unmarshal(encoded[:len(encoded)-1], &message))
	if message.Error != nil {
		t.Fatalf("Chromium: %s", message.Error)
	}
	if message.Method != "" {
		c.events = append(c.events, message.Method+" "+string(message.Params))
	}
	return message.ID, message.Result
}

// open loads a page, and wants it quiet.
func (c *chromium) open(t testing.TB, html string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	pageCheck(t, os.WriteFile(path, []byte(html), 0o644))
	c.resize(t, 1200)
	c.events = nil
	c.call(t, "Page.navigate", map[string]any{"url": "file://" + path}, nil)
	for !strings.Contains(strings.Join(c.events, "\n"), "Page.loadEventFired") {
		c.next(t)
	}
	c.wantQuiet(t)
}

// wantQuiet fails the test if the page has logged anything, or asked for anything but itself.
func (c *chromium) wantQuiet(t testing.TB) {
	t.Helper()
	c.eval(t, "0", new(int))
	for _, event := range c.events {
		switch method, params, _ := strings.Cut(event, " "); method {
		case "Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Network.loadingFailed":
			t.Errorf("the page reported %s", event)
		case "Network.requestWillBeSent":
			var sent struct{ Request struct{ URL string } }
			pageCheck(t, json.Unmarshal([]byte(params), &sent))
			if url := sent.Request.URL; !strings.HasSuffix(url, "/report.html") && url != "data:," {
				t.Errorf("the page asked for %s", url)
			}
		}
	}
}

func (c *chromium) resize(t testing.TB, width int) {
	c.call(t, "Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (c *chromium) eval(t testing.TB, expression string, value any) {
	t.Helper()
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	c.call(t, "Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	pageCheck(t, json.Unmarshal(reply.Result.Value, value))
}

// photograph saves the top of the page into the folder that ASSAY_SCREENSHOTS names, if it names one.
func (c *chromium) photograph(t testing.TB, name string, width int) {
	dir := os.Getenv("ASSAY_SCREENSHOTS")
	if dir == "" {
		return
	}
	c.eval(t, "scrollTo(0, 0), 0", new(int))
	var shot struct{ Data []byte }
	clip := map[string]any{"x": 0, "y": 0, "width": width, "height": 6000, "scale": 1}
	c.call(t, "Page.captureScreenshot", map[string]any{"captureBeyondViewport": true, "clip": clip}, &shot)
	pageCheck(t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o644))
}
