package version

import "testing"

func TestFirstKnown(t *testing.T) {
	for text, want := range map[string]string{
		"v1.2.0-dirty " + archived: "v1.2.0-dirty",
		" v1.2.0 3f2a9c1":          "v1.2.0",
		"  3f2a9c1":                "3f2a9c1",
		// Git before 2.35 leaves in the placeholder that it does not know.
		" %(describe:tags=true) 3f2a9c1": "3f2a9c1",
		" $Format:%(describe) %h$":       "dev",
	} {
		if got := firstKnown(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
