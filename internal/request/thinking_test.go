package request

import "testing"

func TestSplitThinking(t *testing.T) {
	for content, want := range map[string]string{
		"plain":                          "plain",
		"<think>a</think>b":              "b",
		"a</thinking>b":                  "b",
		"[THINK]a[/THINK]b":              "b",
		"◁think▷a◁/think▷b":              "b",
		"<seed:think>a</seed:think>b":    "b",
		"<reasoning>a</reasoning>b":      "b",
		"a</think>b</reasoning>c":        "b</reasoning>c",
		"\n<reasoning>never closed":      "",
		"the tag <think> opens thinking": "the tag <think> opens thinking",
		"b<reasoning>a</reasoning>":      "b<reasoning>a</reasoning>",
		"analysisaassistantfinalb":       "b",
		"<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b": "b",
	} {
		if thinking, answer := SplitThinking(content); answer != want || thinking+answer != content {
			t.Errorf("%q splits into %q and %q, want the answer %q", content, thinking, answer, want)
		}
	}
}

func TestATagThatIsSpokenOfClosesNothing(t *testing.T) {
	for _, answer := range []string{
		"End it with `</think>` and go on", `The tag "</reasoning>" is XML`, "Write </think> last", "It is [/THINK].", "It ends with </thought>",
	} {
		for _, thinking := range []string{"", "so\n</think>", "<think>is `</think>` or a</thought> meant? </think>"} {
			if _, got := SplitThinking(thinking + answer); got != answer {
				t.Errorf("%q has the answer %q", thinking+answer, got)
			}
		}
	}
}
