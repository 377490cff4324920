package traffic

import "testing"

func TestALeastCapIsNoRefusalOfTheField(t *testing.T) {
	for message, want := range map[string]bool{
		"max_tokens is not supported with this model; use max_completion_tokens instead": true,
		"unknown field max_tokens":                              true,
		"max_tokens: expected a value >= 16, but got 1 instead": false,
		"unsupported value of max_tokens: use 16 or more":       false,
	} {
		if got := refusesCapField(message); got != want {
			t.Errorf("%q refuses the field: %v", message, got)
		}
	}
}
