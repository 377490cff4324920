package rig

import "testing"

func TestAnotherModelOrAnotherName(t *testing.T) {
	for _, c := range []struct {
		asked, named string
		other        bool
	}{
		{"gpt-4o", "", false},
		{"openai/gpt-4o", "gpt-4o-2024-08-06", false},
		{"mistral-large-latest", "mistral-large-2411", false},
		{"Qwen/Qwen3-8B", "qwen3:8b", false},
		{"small", "/models/small.gguf", false},
		{"llama3", "llama3:latest", false},
		{"gpt-4o", "gpt-4o-mini-2024-07-18", true},
		{"gpt-4", "gpt-4.1", true},
		{"gpt-4o-2024-05-13", "gpt-4o-2024-08-06", true},
		{"org/model-8b", "org/model-70b", true},
	} {
		if got := (modelNames{parseModelName(c.asked)}).isOther(c.named); got != c.other {
			t.Errorf("asked for %s, and %s is another: %v", c.asked, c.named, got)
		}
	}
}
