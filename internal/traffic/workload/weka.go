package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// wekaSession is an agent's trace, as Weka's kv-cache-tester saves it.
type wekaSession struct {
	BlockSize int         `json:"block_size"`
	Scope     string      `json:"hash_id_scope"`
	Requests  []wekaEntry `json:"requests"`
}

// wekaEntry is a request, or a sub-agent with requests of its own. Times are in seconds.
type wekaEntry struct {
	T        *float64 `json:"t"`
	Type     string   `json:"type"`
	Model    string   `json:"model"`
	In       float64  `json:"in"`
	Out      float64  `json:"out"`
	Blocks   blockIDs `json:"hash_ids"`
	Took     float64  `json:"api_time"`
	Think    *float64 `json:"think_time"`
	LengthMS *float64 `json:"duration_ms"`

	Requests []wekaEntry `json:"requests"`
}

// blockIDs are most of such a file, and reflection would take most of the time.
type blockIDs []int32

func (b *blockIDs) UnmarshalJSON(list []byte) error {
	if string(list) == "null" {
		return nil
	}
	if list[0] != '[' || bytes.ContainsAny(list[1:], "[{") {
		return errors.New("hash_ids is not a list of block ids; write it as [1, 2, 3]")
	}
	*b = make([]int32, 0, bytes.Count(list, []byte(","))+1)
	for name := range bytes.SplitSeq(list[1:len(list)-1], []byte(",")) {
		if name = bytes.TrimSpace(name); len(name) == 0 {
			continue
		}
		id, err := strconv.ParseInt(string(name), 10, 32)
		if err != nil {
			id = int64(blockID(string(name)))
		}
		*b = append(*b, int32(id))
	}
	return nil
}

func isWeka(start gjson.Result) bool {
	first := start.Get("requests.0")
	return start.Get("hash_id_scope").Exists() || first.Get("t").Exists() && (first.Get("hash_ids").Exists() || first.Get("requests").Exists() || start.Get("block_size").Exists())
}

// wekaFile is what one file holds: a session, or several one after another.
type wekaFile struct {
	sessions []Session
	// prompts is nil for a session whose blocks are its own.
	prompts    [][]callBlocks
	blockSizes []int
	models     []string
	dropped    int
}

func readWeka(path string, text []byte) (f wekaFile, err error) {
	for documents := json.NewDecoder(bytes.NewReader(text)); ; {
		name, from := path, documents.InputOffset()
		var saved wekaSession
		err := documents.Decode(&saved)
		if errors.Is(err, io.EOF) {
			return f, nil
		}
		if from > 0 || err == nil && documents.More() {
			name = fmt.Sprintf("%s:%d", path, lineAt(text, int64(len(text)-len(bytes.TrimLeft(text[from:], " \t\r\n")))))
		}
		if err != nil {
			return f, jsonError(path, text, from, err)
		}
		r := wekaReader{file: &f, session: Session{Name: name}}
		if _, err := r.agent(saved.Requests, 0, ending{noCall, 0}, ""); err != nil {
			return f, fmt.Errorf("%s: %w", name, err)
		}
		if len(r.session.Calls) == 0 {
			continue
		}
		if saved.BlockSize <= 0 && slices.ContainsFunc(r.prompts, func(p callBlocks) bool { return len(p.blocks) > 0 }) {
			return f, fmt.Errorf("%s has hash_ids but no block_size; add it, such as 64", name)
		}
		if r.session.link(r.prompts, saved.BlockSize); saved.Scope != "global" {
			r.prompts = nil
		}
		f.sessions, f.prompts, f.blockSizes = append(f.sessions, r.session), append(f.prompts, r.prompts), append(f.blockSizes, saved.BlockSize)
	}
}

type wekaReader struct {
	file    *wekaFile
	session Session
	prompts []callBlocks
}

// ending is when a call ended, from the session's start.
type ending struct {
	call int32
	at   float64
}

// wekaSlack is how far its times can be off, since they are rounded to seconds.
const wekaSlack = 1

// agent adds one agent's requests, as a chain that follows an ending. A sub-agent follows the last request that
// ended before it began, and the first request that began after it ended waits for it. It returns what nothing waits for.
func (r *wekaReader) agent(entries []wekaEntry, origin float64, before ending, of string) (open []ending, err error) {
	chain, began, unbroken := []ending{before}, origin, false
	for i, e := range entries {
		switch {
		case e.T == nil:
			return nil, fmt.Errorf("entry %d%s has no time; give it a t, in seconds", i+1, of)
		case e.In < 0 || e.Out < 0 || e.In != float64(int32(e.In)) || e.Out != float64(int32(e.Out)):
			return nil, fmt.Errorf("entry %d%s has %v tokens in and %v out; make them whole numbers, and not negative", i+1, of, e.In, e.Out)
		case e.Type == "subagent" || e.Requests != nil:
			start, own := e.start(origin, began)
			last := len(chain) - 1
			for last > 0 && chain[last].at > start+wekaSlack {
				last--
			}
			left, err := r.agent(e.Requests, own, chain[last], fmt.Sprintf(" of the sub-agent in entry %d%s", i+1, of))
			if err != nil {
				return nil, err
			}
			open = append(open, left...)
		case e.In == 0 || e.Out == 0:
			r.file.dropped, unbroken = r.file.dropped+1, false
		default:
			began = origin + *e.T
			awaited := []ending{chain[len(chain)-1]}
			open = slices.DeleteFunc(open, func(o ending) bool {
				if o.at <= began+wekaSlack {
					awaited = append(awaited, o)
				}
				return o.at <= began+wekaSlack
			})
			chain, unbroken = append(chain, r.add(e, began, awaited, unbroken)), true
		}
	}
	return append(open, chain[max(1, len(chain)-1):]...), nil
}

// start is when a sub-agent began, and the origin of its requests' times. Its own t is its end, unless it would then have begun
// before the request that called it. If its first request has that same t, all their times are its parent's.
func (e wekaEntry) start(origin, called float64) (start, own float64) {
	t, length := origin+*e.T, 0.0
	if len(e.Requests) > 0 && e.Requests[0].T != nil && *e.T > wekaSlack && *e.Requests[0].T >= *e.T-wekaSlack {
		return origin + *e.Requests[0].T, origin
	}
	for _, inner := range e.Requests {
		if inner.T != nil {
			length = max(length, *inner.T+inner.Took)
		}
	}
	if e.LengthMS != nil {
		length = *e.LengthMS / 1000
	}
	if t-length >= called-wekaSlack {
		t -= length
	}
	return t, t
}

// add takes think_time for the pause where that follows the agent's own last request, since it is not rounded twice.
func (r *wekaReader) add(e wekaEntry, began float64, awaited []ending, unbroken bool) ending {
	c, free := Call{Input: int32(e.In), Output: int32(e.Out), From: noCall}, 0.0
	for _, before := range awaited {
		if free = max(free, before.at); before.call != noCall {
			c.After = append(c.After, before.call)
		}
	}
	switch {
	case len(r.session.Calls) == 0:
	case e.Think != nil && unbroken && free == awaited[0].at:
		c.Pause = seconds(*e.Think)
	default:
		c.Pause = seconds(began - free)
	}
	if e.Model != "" && !slices.Contains(r.file.models, e.Model) && len(r.file.models) < 100 {
		r.file.models = append(r.file.models, e.Model)
	}
	r.session.Calls, r.prompts = append(r.session.Calls, c), append(r.prompts, callBlocks{blocks: e.Blocks})
	return ending{int32(len(r.session.Calls) - 1), began + e.Took}
}
