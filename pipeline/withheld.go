package pipeline

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"assay/artifacts"
)

// checksFile lets a later command notice that a withheld value has changed, without holding the value.
const checksFile = "source/withheld.json"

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
	data, err := earlier.ReadFile(checksFile)
	if err == nil {
		err = json.Unmarshal(data, &before)
	}
	if err != nil {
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
