package pipeline

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/spec"
)

// order tells a job what to measure. With the run's own copies of the rows it is all that the job reads of the experiment.
type order struct {
	Tool   string   `json:"tool"`
	Run    string   `json:"run"`
	Cell   string   `json:"cell"`
	Stages []string `json:"stages"`
	// Experiment is a file in the spool, and Dir the folder that its paths are relative to.
	Experiment string `json:"experiment"`
	Dir        string `json:"dir"`
	// Scripts have to be as the run's sources say. They are used where they lie, beside whatever they import.
	Scripts []string `json:"scripts,omitempty"`
	// Stamp is the checkpoint's, if the coordinator can see it, and Checkpoint the hash that it had in a run that is being repeated.
	Stamp      string `json:"stamp,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`

	// The rest is for a coordinator that takes over from another: the cell's complete trials before this job,
	// how many jobs in a row have added none, and the node that this one was bound to.
	Headway   int    `json:"headway"`
	Fruitless int    `json:"fruitless"`
	Node      string `json:"node,omitempty"`
}

// receipt says that a job has come to an end of its own: its cell is finished or in error, or else the budget is spent.
type receipt struct {
	// Rows is the tally of what the cell has written, which must all show before the run is sealed.
	Rows   string `json:"rows"`
	Budget string `json:"budget,omitempty"`
}

func tally(ctx context.Context, l record.CellRecord) (string, error) {
	return result.ReadRowCounts(ctx, l.Only(func(row.Trial) bool { return true }))
}

// headway counts a cell's complete trials, and the machines that they ran on.
func headway(l record.CellRecord) (trials, machines int) {
	seen := map[string]bool{}
	for _, t := range l.Trials() {
		if t.Status == row.Complete {
			trials++
			seen[t.Machine] = true
		}
	}
	return trials, len(seen)
}

// homeOf is the node that a cell's next job should ask for, because it would start again on any other.
func homeOf(ctx context.Context, c *spec.Cell, l record.CellRecord) (string, error) {
	if trials, _ := headway(l); trials == 0 || c.Hardware.Slurm["nodelist"] != nil || c.Attached() && !onLoopback(c.Serving.URL) {
		return "", nil
	}
	return result.ReadLastNode(ctx, l.Only(func(row.Trial) bool { return true }))
}

// withheldVariable carries the experiment's secrets to a job. A job's environment, unlike its script or its folder, is private.
const withheldVariable = "ASSAY_JOB_CREDENTIALS"

var (
	// A key with its colon, a string, or a number.
	jsonToken    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?[0-9][0-9.eE+-]*`)
	withheldMark = regexp.MustCompile(`^"\[withheld value ([0-9]+)\]"$`)
)

// pack splits the experiment into a text with no secret, and the values that make it whole again.
// The stored experiment will not do: a resume may change its budget, and its marks do not say how a secret was encoded.
func (j *job) pack() (text []byte, withheld string) {
	values := []string{}
	text = jsonToken.ReplaceAllFunc(j.JSON, func(token []byte) []byte {
		if slices.Equal(j.secrets.KnownInJSON(token), token) && !withheldMark.Match(token) {
			return token
		}
		i := slices.Index(values, string(token))
		if i < 0 {
			i, values = len(values), append(values, string(token))
		}
		return fmt.Appendf(nil, `"[withheld value %d]"`, i)
	})
	list, _ := json.Marshal(values)
	return text, base64.StdEncoding.EncodeToString(list)
}

func unpack(text []byte, withheld string) (e *spec.Experiment, values []string, err error) {
	list, _ := base64.StdEncoding.DecodeString(withheld)
	_ = json.Unmarshal(list, &values)
	text = jsonToken.ReplaceAllFunc(text, func(token []byte) []byte {
		match := withheldMark.FindSubmatch(token)
		if match == nil {
			return token
		}
		if i, _ := strconv.Atoi(string(match[1])); i < len(values) {
			return []byte(values[i])
		}
		err = fmt.Errorf("the experiment's secrets did not reach the job in %s; the cluster must pass a job its submitter's environment", withheldVariable)
		return token
	})
	if err == nil {
		e, err = parse(text)
	}
	return e, values, err
}
