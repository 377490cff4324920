package facts

import (
	"cmp"
	"testing"
)

func TestFingerprint(t *testing.T) {
	of := func(namesAndValues ...string) string {
		var f List
		for i := 0; i < len(namesAndValues); i += 2 {
			f.Note(namesAndValues[i], namesAndValues[i+1])
		}
		return f.Fingerprint(true)
	}
	plain := of("context_length", "2048")
	if of("context_length", "2048", "kv_cache_dtype", "auto") != plain {
		t.Error("knowing that the cache has the default type made it another server")
	}
	if of("context_length", "506", "request_limit", "506", "nominal_context_length", "2048") != plain {
		t.Error("the size of the KV cache made it another server")
	}
	if of("context_length", "2048", "kv_cache_dtype", "fp8") == plain {
		t.Error("a quantized cache passes for the same server")
	}
}

func TestARequestLimitIsTheContextOnlyIfItIsWellBelow(t *testing.T) {
	for _, c := range []struct{ nominal, limit, want string }{
		{"2048", "", "2048"}, {"2048", "2042", "2048"}, {"2048", "506", "506"}, {"", "4096", "4096"},
	} {
		var with, without List
		with.noteContext(c.nominal, c.limit)
		without.noteContext(c.nominal, "")
		if got := with.Observed("context_length"); got != c.want || with.Fingerprint(true) != without.Fingerprint(true) {
			t.Errorf("%+v: the context is %s, or the limit made it another machine", c, got)
		}
	}
}

func TestADeploymentHasTheContextOfItsLeastServer(t *testing.T) {
	for _, c := range []struct {
		servers                 [][2]string
		nominal, context, limit string
	}{
		{[][2]string{{"2048", "2042"}, {"2048", "506"}}, "2048", "506", "506"},
		{[][2]string{{"2048", "506"}, {"2048", "2042"}}, "2048", "506", "506"},
		{[][2]string{{"2048", "2042"}, {"1024", ""}}, "1024", "1024", "1024"},
		{[][2]string{{"", ""}, {"2048", "2042"}}, "2048", "2048", "2042"},
	} {
		var f, lone List
		var answers []*answer
		for _, said := range c.servers {
			answers = append(answers, &answer{server: &server{nominalContext: said[0], requestLimit: said[1]}})
		}
		f.noteContext(c.servers[0][0], c.servers[0][1])
		f.leastContext(answers)
		lone.noteContext(c.nominal, "")
		if context := f.Observed("context_length"); context != c.context || cmp.Or(f.Observed("request_limit"), context) != c.limit || f.Fingerprint(true) != lone.Fingerprint(true) {
			t.Errorf("%v: %+v, or the KV caches made it another machine", c.servers, f)
		}
	}
}
