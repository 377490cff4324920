package request

import "testing"

func TestOverflowWording(t *testing.T) {
	for _, body := range []string{
		`{"object":"error","message":"This model's maximum context length is 2048 tokens.","code":400}`,
		`{"error":{"message":"The decoder prompt (length 9000) is longer than the maximum model length of 4096."}}`,
		`{"error":{"message":"max_tokens must be at least 1, got -52."}}`,
		`{"error":{"message":"Input length (9000 tokens) exceeds the maximum allowed length (4090 tokens)."}}`,
		"{\"error\":\"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.\",\"error_type\":\"validation\"}",
		"{\"error\":\"Input validation error: `inputs` must have less than 1024 tokens.\"}",
		`{"error":"the input length exceeds the context length"}`,
		`{"error":{"message":"Too long.","code":"context_length_exceeded"}}`,
		`{"error":{"code":500,"message":"Context size has been exceeded."}}`,
		`{"detail":"prompt is too long"}`,
		`Your input exceeds the context window`,
	} {
		for _, f := range []*Failure{StreamFailure([]byte(body)), StatusFailure(400, []byte(body)), StatusFailure(500, []byte(body))} {
			if f.Outcome != ContextOverflow {
				t.Errorf("%s: %s", f.Reason, f.Outcome)
			}
		}
	}
}

func TestOtherWording(t *testing.T) {
	for body, want := range map[string]Outcome{
		`{"error":{"code":429}}`:                                       Rejected,
		`{"error":{"code":"503"}}`:                                     Rejected,
		`{"error":"no","error_type":"overloaded"}`:                     Rejected,
		`{"error":{"message":"The request queue is full."}}`:           Rejected,
		`{"error":"server busy, please try again."}`:                   Rejected,
		`{"error":{"code":"rate_limit_exceeded"}}`:                     Rejected,
		`{"error":{"message":"no slot available"}}`:                    Rejected,
		`{"error":"context deadline exceeded"}`:                        ServerError,
		`{"error":{"message":"bad temperature","code":400}}`:           ServerError,
		`{"error":{"message":"lost 503 blocks"}}`:                      ServerError,
		`{"detail":[{"msg":"bad","input":"what is a context size?"}]}`: ServerError,
	} {
		if got := StreamFailure([]byte(body)).Outcome; got != want {
			t.Errorf("%s: %s, want %s", body, got, want)
		}
	}
}
