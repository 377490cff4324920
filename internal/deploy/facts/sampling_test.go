package facts

import "testing"

func TestEffectiveSampling(t *testing.T) {
	for _, c := range []struct {
		stated string
		body   map[string]any
		want   string
	}{
		{"", nil, "none"},
		{"{'repetition_penalty': 1.0, 'temperature': 1.0, 'top_k': -1, 'top_p': 1.0, 'max_tokens': 2048}", nil, "none"},
		{"{'top_k': 20, 'temperature': 0.60, 'min_p': 1e-05}", nil, "min_p=1e-05 temperature=0.6 top_k=20"},
		{`{"top_k":20,"temperature":0.6}`, map[string]any{"temperature": 0}, "top_k=20"},
	} {
		if got := effectiveSampling(c.stated, c.body); got != c.want {
			t.Errorf("%s under %v: got %q, want %q", c.stated, c.body, got, c.want)
		}
	}
}
