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
		{"Qwen/Qwen3-8B-GGUF", "/models/Qwen3-8B-Q4_K_M.gguf", false},
		{"org/big", "big-UD-IQ2_XXS-00001-of-00003.gguf", false},
		{"org/small", "hf.co/org/small-GGUF:Q8_0", false},
		{"org/small", "/hub/models--org--small/snapshots/0a1b2c/", false},
		{"org/small:nitro", "org/small", false},
		{"small-Q8_0.gguf", "small-Q4_0.gguf", true},
		{"gpt-4", "gpt-4.1", true},
		{"gpt-4o-2024-05-13", "gpt-4o-2024-08-06", true},
		{"org/model-8b", "org/model-70b", true},
	} {
		if got := (modelNames{parseModelName(c.asked)}).isOther(c.named); got != c.other {
			t.Errorf("asked for %s, and %s is another: %v", c.asked, c.named, got)
		}
	}
}
