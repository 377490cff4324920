package pipeline

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"assay/artifacts"
	"assay/internal/record"
)

type withheld struct {
	Salt   string            `json:"salt"`
	Checks map[string]string `json:"checks"`
}

func (j *job) secretChecks() []byte {
	w := withheld{Salt: rand.Text()}
	w.Checks = j.secrets.Checks(w.Salt)
	data, _ := json.Marshal(w)
	return append(data, '\n')
}

type lookup func(label string) (string, bool)

// standIns fill the marks of an earlier run's experiment, and of the job's, so that the two can be compared:
// every credential gets the same word, and any other withheld value its check.
func (j *job) standIns(earlier *artifacts.Run) (then, now lookup, err error) {
	var before withheld
	var kept record.Originals
	if err := earlier.Originals(&kept); err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(kept.Withheld, &before); err != nil {
		return nil, nil, fmt.Errorf("run %s keeps no experiment: %w", earlier.Info.RunID, err)
	}
	from := func(checks map[string]string) lookup {
		return func(label string) (string, bool) {
			if check := checks[label]; check != "" {
				return "withheld-" + check, true
			}
			return anySecret(label)
		}
	}
	return from(before.Checks), from(j.secrets.Checks(before.Salt)), nil
}
