package facts

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/deploy/gguf"
	"assay/internal/row"
)

// weights is what a server says of its model's precision. Any part may be empty.
type weights struct {
	// exact names the format outright. Otherwise it follows from a quantization method, or "none", and
	// a dtype, which in a quantized model is only that of the activations.
	exact, quantization, dtype string
}

// against holds the weights against a precision's label and its format. What could go either way is only declared.
func (w weights) against(label, declared string) row.Fact {
	loaded, sure := w.format()
	if declared == "" && (!sure || knownFormat(label)) {
		declared = label
	}
	fact := row.Fact{Fact: "precision", Declared: declared, Observed: loaded, Status: row.Declared}
	want, got := format(declared), format(loaded)
	switch {
	case !sure:
		// Whatever else is so, it is not a plain model of another dtype, nor a quantized one if it says "none".
		if plain(want) && plain(format(w.dtype)) && want != format(w.dtype) {
			fact.Observed, fact.Status = w.dtype, row.Mismatch
		} else if format(w.quantization) == "none" && knownFormat(want) && !plain(want) {
			fact.Observed, fact.Status = "unquantized", row.Mismatch
		}
	case declared == "" || want == got:
		fact.Status = row.Verified
	case covers(want, got) || covers(got, want):
	case w.exact != "" || plain(want) || knownFormat(want) && knownFormat(got):
		fact.Status = row.Mismatch
	}
	return fact
}

func (w weights) format() (name string, sure bool) {
	switch method := format(w.quantization); {
	case w.exact != "":
		return w.exact, true
	case method == "none":
		return w.dtype, w.dtype != ""
	default:
		// A GGUF file may hold any format, a plain one too.
		return w.quantization, method != "" && method != "gguf"
	}
}

var formatAliases = map[string]string{
	"fp32": "f32", "float32": "f32", "float": "f32", "fp16": "f16", "float16": "f16", "half": "f16", "bfloat16": "bf16",
	"awq_marlin": "awq", "auto_awq": "awq", "gptq_marlin": "gptq", "auto_gptq": "gptq",
	"fbgemm_fp8": "fp8", "w8a8_fp8": "fp8", "w8a8_int8": "int8",
	"modelopt_fp4": "nvfp4", "modelopt_fp8": "fp8", "unquant": "none",
}

func format(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "torch.")
	return cmp.Or(formatAliases[name], name)
}

func plain(format string) bool { return format == "f32" || format == "f16" || format == "bf16" }

func knownFormat(name string) bool {
	return slices.Contains(append(gguf.FileTypes(), "fp8", "fp4", "int8", "int4", "awq", "gptq", "nvfp4", "mxfp4"), format(name))
}

// families lists, for a loose name, how the names of the formats start that it may stand for.
var families = map[string][]string{
	"int4":  {"awq", "gptq", "q4_", "iq4_"},
	"int8":  {"awq", "gptq", "q8_"},
	"fp4":   {"nvfp4", "mxfp4"},
	"mxfp4": {"mxfp4_"},
}

func covers(loose, format string) bool {
	return slices.ContainsFunc(families[loose], func(start string) bool { return strings.HasPrefix(format, start) })
}
