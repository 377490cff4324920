package facts

import (
	"testing"

	"pgregory.net/rapid"

	"assay/internal/row"
)

func TestPrecisionVerdicts(t *testing.T) {
	for _, c := range []struct {
		label, format string
		loaded        weights
		want          string
	}{
		{"q8_0", "", weights{exact: "Q8_0"}, row.Verified},
		{"f16", "", weights{exact: "q8_0"}, row.Mismatch},
		{"small", "q4_k_m", weights{exact: "q4_0"}, row.Mismatch},
		{"int4", "", weights{exact: "q4_k_m"}, row.Declared},
		{"bf16", "", weights{}, row.Declared},
		{"bf16", "", weights{quantization: "None", dtype: "bfloat16"}, row.Verified},
		{"bf16", "", weights{quantization: "None", dtype: "float16"}, row.Mismatch},
		{"fp8", "", weights{quantization: "None", dtype: "bfloat16"}, row.Mismatch},
		{"fp8", "", weights{quantization: "None"}, row.Mismatch},
		{"bf16", "", weights{quantization: "None"}, row.Declared},
		// A quantized model has a dtype too, which must not pass for its precision.
		{"bf16", "", weights{quantization: "fp8", dtype: "bfloat16"}, row.Mismatch},
		{"bf16", "", weights{dtype: "bfloat16"}, row.Declared},
		{"fp8", "", weights{dtype: "bfloat16"}, row.Declared},
		{"bf16", "", weights{dtype: "half"}, row.Mismatch},
		{"awq", "", weights{quantization: "awq_marlin", dtype: "float16"}, row.Verified},
		{"awq", "", weights{quantization: "gptq_marlin"}, row.Mismatch},
		{"awq", "", weights{quantization: "auto_awq"}, row.Verified},
		{"gptq", "", weights{quantization: "auto_gptq"}, row.Verified},
		{"fp8", "", weights{quantization: "auto_awq"}, row.Mismatch},
		{"int4", "", weights{quantization: "gptq"}, row.Declared},
		{"fp8", "", weights{quantization: "compressed-tensors"}, row.Declared},
		{"bf16", "", weights{quantization: "compressed-tensors"}, row.Mismatch},
		{"small", "w4a16", weights{quantization: "awq"}, row.Declared},
		{"f16", "", weights{quantization: "gguf", dtype: "float16"}, row.Declared},
		{"small", "w4a16", weights{quantization: "None", dtype: "bfloat16"}, row.Declared},
	} {
		if got := c.loaded.against(c.label, c.format); got.Status != c.want {
			t.Errorf("%s %s against %+v: %s, want %s", c.label, c.format, c.loaded, got.Status, c.want)
		}
	}
}

func TestDtypeAloneVerifiesNothing(t *testing.T) {
	names := rapid.OneOf(rapid.SampledFrom([]string{"", "bf16", "float16", "fp8", "awq", "none", "q8_0"}), rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		fact := weights{dtype: names.Draw(t, "dtype")}.against("p"+names.Draw(t, "label"), names.Draw(t, "format"))
		if fact.Status == row.Verified {
			t.Fatalf("%+v", fact)
		}
	})
}
