package sim

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func TestEmbeddingsCostTheirPrefill(t *testing.T) {
	for flags, want := range map[string]time.Duration{
		"":                            10*ms + 15*ms,
		"--decoding=parallel":         10*ms + 15*ms,
		"--max-batch=1 --max-queue=1": 3*10*ms + 15*ms,
		"--kv-tokens=64 --context=50": 3*10*ms + 15*ms,
	} {
		onBench(t, flags, func(t *testing.T, b bench) {
			r := b.call(t.Context(), embeddingsRoute, `{"input":["a `+words(49)+`","b `+words(49)+`","c `+words(49)+`"]}`)
			equal(t, flags, time.Since(r.start), want)
			equal(t, flags, r.get("[data.#.index,usage.prompt_tokens,usage.total_tokens]"), "[[0,1,2],150,150]")
		})
	}
}

func TestEmbeddingsUseThePrefixCache(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		cached := func(salt string) string {
			r := b.call(t.Context(), embeddingsRoute, `{"input":"`+words(40)+`","cache_salt":"`+salt+`"}`)
			return r.get("usage.prompt_tokens_details.cached_tokens")
		}
		equal(t, "first, again, salted", cached("a")+" "+cached("a")+" "+cached("b"), "0 32 0")
	})
}

func TestVectors(t *testing.T) {
	onBench(t, "", func(t *testing.T, b bench) {
		embed := func(fields string) *response { return b.call(t.Context(), embeddingsRoute, "{"+fields+"}") }
		r := embed(`"input":["a b","c","a b"]`)
		equal(t, "the same text", r.get("data.0.embedding") == r.get("data.2.embedding"), true)
		equal(t, "another text", r.get("data.0.embedding") == r.get("data.1.embedding"), false)

		packed, err := base64.StdEncoding.DecodeString(embed(`"input":"c","encoding_format":"base64"`).get("data.0.embedding"))
		if err != nil || len(packed) != 4*256 {
			t.Fatalf("%d bytes, %v", len(packed), err)
		}
		squares := 0.0
		for i, x := range gjson.Parse(r.get("data.1.embedding")).Array() {
			squares += x.Num * x.Num
			equal(t, "in base64", math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:])), float32(x.Num))
		}
		equal(t, "unit length", math.Abs(squares-1) < 1e-6, true)
		equal(t, "token numbers", embed(`"input":[7,8,9],"dimensions":5`).get("[data.#.embedding.#,usage.prompt_tokens]"), "[[5],3]")
	})
}
