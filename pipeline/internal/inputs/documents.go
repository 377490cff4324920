package inputs

import (
	"encoding/json"
	"errors"
)

// FieldChange is a field that has two values in two resolved experiments, each worded for a reader.
type FieldChange struct {
	Path    []string
	Was, Is string
	// Added means that only the second has the field.
	Added bool
}

// FieldChanges lists them in order of their paths.
func FieldChanges(was, is []byte) (changes []FieldChange, err error) {
	var before, after map[string]any
	if err := errors.Join(json.Unmarshal(was, &before), json.Unmarshal(is, &after)); err != nil {
		return nil, err
	}
	differences(nil, before, after, func(path []string, was, is any) {
		changes = append(changes, FieldChange{path, describe(was), describe(is), was == nil})
	})
	return changes, nil
}
