package dispatch

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"assay/internal/lib/secret"
	"assay/internal/race"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
)

// jobSpec tells a job what to measure. With the run's own copies of the rows it is all that the job reads of the experiment.
type jobSpec struct {
	Tool string `json:"tool"`
	// Experiment is a file in the spool.
	Experiment string `json:"experiment"`
	// KeepsOutput means that the job has to put its output in the ticket itself.
	KeepsOutput bool `json:"keeps_output,omitempty"`
	Assignment
	history
}

// Assignment is the cell that a job measures, and the run that it does so for.
type Assignment struct {
	Run    record.Address `json:"run"`
	Cell   string         `json:"cell"`
	Stages []string       `json:"stages"`
	// Turn, if set, is all that the job does of a race.
	Turn *race.Turn `json:"turn,omitempty"`
	// Rivals, in a large run, stand for all the cells that had been measured when the job was submitted.
	Rivals []string `json:"rivals,omitempty"`
	// Dir is the folder that the experiment's paths are relative to. It is empty if the job cannot see it.
	Dir string `json:"dir"`
	Pins
}

// experimentFile is the name in the spool, which earlier releases gave as a path.
func (s jobSpec) experimentFile() string { return path.Base(s.Experiment) }

// Pins describe the files that a job uses where they lie.
type Pins struct {
	// Scripts have to be as the run's sources say. They are not copied, since they may import what lies beside them.
	Scripts []string `json:"scripts,omitempty"`
	// Stamp is the checkpoint's, if the submitter can see it, and Checkpoint the hash that it had in a run that is being repeated.
	Stamp      string `json:"stamp,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

// history is what a cell's earlier jobs came to. It is in each job's spec for a process that takes over from another.
type history struct {
	TrialsDone          int `json:"headway"`
	JobsWithoutProgress int `json:"fruitless"`
	// Node is the one that the next job is bound to, if any.
	Node string `json:"node,omitempty"`
}

// jobResult says that a job has come to an end of its own: its cell is finished or in error, or else the budget is spent.
type jobResult struct {
	// Rows counts what the cell has written, which must all show before the run is sealed.
	Rows   string `json:"rows"`
	Budget string `json:"budget,omitempty"`
}

func everyTrial(row.Trial) bool { return true }

func rowCounts(ctx context.Context, r record.CellRecord) (string, error) {
	return result.ReadRowCounts(ctx, r.Only(everyTrial))
}

func recordOf(w record.Writer, cell string) (record.CellRecord, error) {
	records, err := w.Cells([]string{cell})
	return records[cell], err
}

// WithheldVariable carries the experiment's secrets to a job. A job's environment, unlike its script or its folder, is private.
const WithheldVariable = "ASSAY_JOB_CREDENTIALS"

var (
	// A key with its colon, a string, or a number.
	jsonToken    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?[0-9][0-9.eE+-]*`)
	withheldMark = regexp.MustCompile(`^"\[withheld value ([0-9]+)\]"$`)
)

// pack splits the experiment into a text with no secret, and the values that make it whole again.
// The stored experiment will not do: a resume may change its budget, and its marks do not say how a secret was encoded.
func pack(experiment []byte, secrets *secret.Set) (text []byte, withheld string) {
	values := []string{}
	text = jsonToken.ReplaceAllFunc(experiment, func(token []byte) []byte {
		if slices.Equal(secrets.KnownInJSON(token), token) && !withheldMark.Match(token) {
			return token
		}
		i := slices.Index(values, string(token))
		if i < 0 {
			i, values = len(values), append(values, string(token))
		}
		return fmt.Appendf(nil, `"[withheld value %d]"`, i)
	})
	if len(values) == 0 {
		return text, ""
	}
	list, _ := json.Marshal(values)
	return text, base64.StdEncoding.EncodeToString(list)
}

func unpack(text []byte, withheld string) (experiment []byte, values []string, err error) {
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
		err = fmt.Errorf("the experiment's secrets did not reach the job in %s; the cluster must pass a job the environment that it was submitted with", WithheldVariable)
		return token
	})
	return text, values, err
}
