package charset

import "testing"

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"Zoë":                   "Zoë",
		"\xef\xbb\xbfZoë":       "Zoë",
		"\xff\xfeZ\x00\xeb\x00": "Zë",
		"\xfe\xff\x00Z\x00\xeb": "Zë",
		"Latin-1 stays: Zo\xeb": "Latin-1 stays: Zo\xeb",
	} {
		if got, err := Decode([]byte(data)); err != nil || string(got) != want {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
}
