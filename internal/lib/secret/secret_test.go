package secret

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const marker = "m4rker-5e3r3t"

func TestFindsSecretsWhereverTheyAreWritten(t *testing.T) {
	for name, add := range map[string]func(*Set){
		"password":     func(s *Set) { s.Scan("https://user:" + marker + "@host/v1") },
		"user alone":   func(s *Set) { s.Scan("https://" + marker + "@host") },
		"query":        func(s *Set) { s.AddURL("https://host/v1?api-version=2024-01-01&code=" + marker) },
		"flag":         func(s *Set) { s.AddArgs([]string{"serve", "--api-key", "another-key", marker}) },
		"flag with =":  func(s *Set) { s.AddArgs([]string{"--hf-token=" + marker}) },
		"assignment":   func(s *Set) { s.AddArgs([]string{"-e", "HF_TOKEN=" + marker}) },
		"header":       func(s *Set) { s.AddArgs([]string{"-H", "Authorization: Bearer " + marker}) },
		"any variable": func(s *Set) { s.AddEnv("WHATEVER", marker) },
		"a runtime's":  func(s *Set) { s.AddEnv("VLLM_API_KEY", marker) },
		"a BMC's":      func(s *Set) { s.AddLogins([]string{"ipmitool", "-U", "admin", "-P", marker, "dcmi"}) },
		"a PDU's":      func(s *Set) { s.AddLogins([]string{"sh", "-c", "snmpget -v2c -c " + marker + " pdu"}) },
		"curl's":       func(s *Set) { s.AddLogins([]string{"curl", "-u", "admin:" + marker}) },
		"plural":       func(s *Set) { s.AddArgs([]string{"--api-keys", marker}) },
		"route":        func(s *Set) { s.Scan("/health?api_key=" + marker) },
		"shell":        func(s *Set) { s.AddArgs([]string{"sh", "-c", "KEY=first-key serve --api-key '" + marker + "'; true"}) },
		"nested":       func(s *Set) { s.AddArgs([]string{"--env=API_KEY=" + marker}) },
		"options":      func(s *Set) { s.AddEnv("OPTS", "/x --api-key "+marker) },
		"inherited":    func(s *Set) { s.AddInherited([]string{"AWS_SECRET_ACCESS_KEY=" + marker}) },
		"nested field": func(s *Set) { s.AddFields("", map[string]any{"extra": map[string]any{"accessToken": marker}}) },
	} {
		var s Set
		add(&s)
		if got := s.Redact("a " + marker + " b"); !strings.HasPrefix(got, "a [redacted:") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestLeavesSettingsAlone(t *testing.T) {
	var s Set
	s.AddArgs([]string{"--max-num-batched-tokens", "1310720", "--tokenizer", "example/tokenizer", "--api-key-file", "keys.txt", "--api-key", "EMPTY"})
	s.AddEnv("VLLM_ATTENTION_BACKEND", "FLASH_ATTN")
	s.AddEnv("MODELS", "/data/models")
	s.AddURL("https://host/v1?api-version=2024-01-01-preview")
	s.Scan("acme/hf_llama_3_8b_instruct, see https://docs?region=europe-west4-a")
	s.Public("ollama")
	s.Public("acme/llama-8b")
	s.Add("key", "ollama")
	s.AddEnv("MODEL", "llama-8b")
	text := "acme/hf_llama_3_8b_instruct europe-west4-a ollama acme/llama-8b 1310720 example/tokenizer keys.txt EMPTY FLASH_ATTN /data/models 2024-01-01-preview n_tokens = 123456, EOS token = 128009 '<|eot_id|>'"
	if got := s.Redact(text); got != text {
		t.Error(got)
	}
}

func TestRedactsWhatOnlyLooksLikeASecret(t *testing.T) {
	for _, line := range []string{
		"api_key='" + marker + "'", `{"api_key": ["` + marker + `"]}`, "Authorization: Bearer " + marker, "serve --api-key " + marker,
		"fetching https://me:" + marker + "@hub", "using sk-" + marker, "PASSWORD=" + marker,
	} {
		if got := (&Set{}).Redact(line); strings.Contains(got, marker) {
			t.Error(got)
		}
	}
}

func TestOnlyALongCredentialIsTakenOutOfAnAnswer(t *testing.T) {
	var s Set
	s.Add("key", marker)
	s.Add("pin", "12345678")
	s.AddEnv("STAGE", "production-like")
	s.AddInherited([]string{"DB_PASSWORD=correct horse battery"})
	if got := s.Echoes("12345678 production-like correct horse battery " + marker); got != "12345678 production-like correct horse battery [redacted:KEY]" {
		t.Error(got)
	}
}

func TestJSONKeepsItsKeysAndItsForm(t *testing.T) {
	var s Set
	s.Add("key", "123456")
	got := string(s.KnownInJSON([]byte(`{"123456": "a\"123456", "pin": 123456, "size": 91234567}`)))
	if want := `{"123456": "a\"[redacted:KEY]", "pin": "[redacted:KEY]", "size": 91234567}`; got != want {
		t.Error(got)
	}
}

func TestRestoreUndoesKnown(t *testing.T) {
	var s Set
	s.Add("--api-key", "first-secret")
	s.Add("api_key", "other-secret")
	values := map[string]string{"API_KEY": "first-secret"}
	text, missing := Restore(s.Known("first-secret, other-secret"), func(label string) (string, bool) { return values[label], values[label] != "" })
	if text != "first-secret, " || len(missing) != 1 || missing[0] != "API_KEY_" {
		t.Errorf("%q, missing %v", text, missing)
	}
}

func TestALogHidesASecretHoweverItIsCutUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`Z[a-z0-9+/=&"]{7,20}`).Draw(t, "secret")
		var s Set
		var stored strings.Builder
		s.Add("key", value)
		log := s.Log(&stored)
		for text := "start " + value + "\nGET /?k=" + url.QueryEscape(value) + "\r\nend " + value; text != ""; {
			n := rapid.IntRange(1, len(text)).Draw(t, "cut")
			_, _ = log.Write([]byte(text[:n]))
			text = text[n:]
		}
		want := "start [redacted:KEY]\nGET /?k=[redacted:KEY]\nend [redacted:KEY]"
		if tail := log.Flush(); tail != want || stored.String() != want+"\n" {
			t.Fatalf("tail %q, stored %q", tail, stored.String())
		}
	})
}

func FuzzRedact(f *testing.F) {
	f.Add("token=", " https://a:b@c?key=d")
	f.Fuzz(func(t *testing.T, before, after string) {
		var s Set
		s.Add("key", marker)
		if got := s.Redact(before + marker + after); strings.Contains(got, marker) {
			t.Error(got)
		}
		s.AddArgs([]string{before, after})
	})
}
