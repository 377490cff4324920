package enginetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// serverKey is known to the mocks alone, and has no look of a key, so only leaving it unread keeps it out of a run.
const serverKey = "plainwordsonly"

type object = map[string]any

// A mock prints its start-up log and returns its host, its routes, and the fields that a request must have.
// A route answers with its value as JSON, or as it is if that is a string.
type mock func(flag func(string) string) (host string, routes map[string]any, required object)

var mocks = map[string]mock{"vllm": vllm, "python3": sglang, "text-generation-launcher": tgi, "trtllm-serve": trtllm}

func models(id, root string) object {
	return object{"data": []object{{"id": id, "root": root, "max_model_len": 2048}}}
}

// CHECKPOINT_METHOD stands for a checkpoint that is stored quantized.
func vllm(flag func(string) string) (string, map[string]any, object) {
	fmt.Printf("(EngineCore pid=7) INFO 01-01 00:00:00 [core.py:103] Initializing a V1 LLM engine (v0.18.1) with config: model='%s', "+
		"speculative_config=None, tokenizer_mode=auto, revision=%s, tokenizer_revision=other, dtype=torch.bfloat16, max_seq_len=2048, "+
		"quantization=%s, quantization_config=None, kv_cache_dtype=%s, device_config=cuda\n",
		flag("serve"), flag("--revision"), cmp.Or(flag("--quantization"), os.Getenv("CHECKPOINT_METHOD"), "None"),
		cmp.Or(flag("--kv-cache-dtype"), "auto"))
	if defaults := flag("--override-generation-config"); defaults != "" {
		fmt.Printf("WARNING 01-01 00:00:01 [model.py:1350] Default vLLM sampling parameters have been overridden by the model's `generation_config.json`: `%s`.\n", defaults)
	}
	name := cmp.Or(flag("--served-model-name"), flag("serve"))
	return flag("--host"), map[string]any{
		"/health": nil, "/version": object{"version": "0.18.1"}, "/v1/models": models(name, flag("serve")),
		"/server_info": object{"vllm_env": object{"VLLM_API_KEY": serverKey}},
	}, object{"model": name, "ignore_eos": true, "cache_salt": nil}
}

func sglang(flag func(string) string) (string, map[string]any, object) {
	stored := ""
	if method := os.Getenv("CHECKPOINT_METHOD"); method != "" {
		stored = "quant=" + method + ", bits=4, "
	}
	fmt.Printf("[2026-01-01 00:00:00] server_args=ServerArgs(api_key='%s', dtype='auto')\n", serverKey)
	fmt.Printf("[2026-01-01 00:00:01] Load weight end. elapsed=1.00 s, type=LlamaForCausalLM, %savail mem=60.00 GB, mem usage=15.00 GB.\n", stored)
	fmt.Println("[2026-01-01 00:00:02] Load weight end. elapsed=1.00 s, type=DraftModel, quant=gptq, bits=4, avail mem=59.00 GB, mem usage=1.00 GB.")
	if os.Getenv("SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION") != "false" {
		panic("/health would generate")
	}
	info := object{
		"version": "0.5.9", "model_path": flag("--model-path"), "revision": flag("--revision"), "dtype": cmp.Or(flag("--dtype"), "auto"),
		"quantization": nil, "context_length": nil, "kv_cache_dtype": "auto", "allow_auto_truncate": false,
		"api_key": serverKey, "admin_api_key": serverKey,
	}
	if method := flag("--quantization"); method != "" {
		info["quantization"] = method
	}
	// SERVER_INFO stands for other settings and other releases, and CHECKPOINT_KV for a checkpoint that names its cache's type.
	_ = json.Unmarshal([]byte(os.Getenv("SERVER_INFO")), &info)
	fmt.Printf("[2026-01-01 00:00:03] Using KV cache dtype: torch.%s\n", cmp.Or(os.Getenv("CHECKPOINT_KV"), "bfloat16"))
	var metrics strings.Builder
	for rank := range 2 {
		for name, value := range map[string]float64{"num_queue_reqs": 0, "num_running_reqs": 0, "token_usage": 0.5, "num_retracted_requests_total": 7} {
			fmt.Fprintf(&metrics, "sglang:%s{tp_rank=\"%d\"} %g\n", name, rank, value)
		}
	}
	return flag("--host"), map[string]any{
		"/health": nil, "/server_info": info, "/v1/models": models(flag("--model-path"), flag("--model-path")), "/metrics": metrics.String(),
	}, object{"model": flag("--model-path"), "ignore_eos": true, "cache_salt": nil}
}

func tgi(flag func(string) string) (string, map[string]any, object) {
	fmt.Printf("INFO text_generation_launcher: Args {\n    quantize: None,\n    api_key: None,\n}\n")
	if port := os.Getenv("MASTER_PORT"); port == flag("--port") || strings.Trim(port, "0123456789") != "" || port == "" {
		panic("the shards have no port of their own to meet on")
	}
	return flag("--hostname"), map[string]any{
		"/info":      object{"model_id": flag("--model-id"), "model_sha": revision, "max_total_tokens": 2048, "version": "3.3.6", "docker_label": serverKey},
		"/v1/models": object{"data": []object{{"id": flag("--model-id")}}},
	}, object{"model": "tgi"}
}

func trtllm(flag func(string) string) (string, map[string]any, object) {
	// The model comes first, after no flag.
	name := os.Args[1]
	return flag("--host"), map[string]any{
		"/health": nil, "/version": object{"version": "1.2.0"}, "/v1/models": object{"data": []object{{"id": name, "owned_by": "tensorrt_llm"}}},
		"/metrics":            []object{{"numActiveRequests": 0}},
		"/prometheus/metrics": "trtllm_num_requests_waiting 0\ntrtllm_num_requests_running 0\ntrtllm_kv_cache_utilization 0.25\n",
	}, object{"model": name, "ignore_eos": true}
}

func serveMock(m mock, args []string) {
	flag := func(name string) string {
		if i := slices.Index(args, name); i >= 0 {
			return args[i+1]
		}
		return ""
	}
	host, routes, required := m(flag)
	if host != "127.0.0.1" {
		panic("would listen on every interface")
	}
	server := http.Server{Addr: host + ":" + flag("--port"), ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, known := routes[r.URL.Path]
		switch text, isText := reply.(string); {
		case isText:
			fmt.Fprint(w, text)
		case known:
			_ = json.NewEncoder(w).Encode(reply)
		case r.URL.Path == "/v1/chat/completions":
			fmt.Println(os.Getenv("LOG_EACH_REQUEST"))
			complete(w, r, "max_tokens", required)
		case r.URL.Path == "/health":
			panic("/health would generate")
		default:
			http.NotFound(w, r)
		}
	})
	panic(server.ListenAndServe())
}

// complete streams as many tokens as the cap, and counts a word as a token. A required field that is nil may have any value.
func complete(w http.ResponseWriter, r *http.Request, capField string, required object) {
	var body object
	_ = json.NewDecoder(r.Body).Decode(&body)
	for name, value := range required {
		if body[name] == nil || value != nil && body[name] != value {
			http.Error(w, "wrong or missing: "+name, http.StatusBadRequest)
			return
		}
	}
	n, capped := body[capField].(float64)
	if !capped {
		http.Error(w, "missing: "+capField, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for range int(n) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a "},"finish_reason":null}]}`+"\n\n")
	}
	fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"length"}]}`+"\n\n")
	fmt.Fprintf(w, `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		len(strings.Fields(fmt.Sprint(body["messages"]))), int(n))
}
