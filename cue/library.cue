package experiment

// The engines that need no definition. docs/servers.md says which were run, and which only read.
#Library: {
	sim: {
		command: ["{assay}", "sim", "--port", "{port}", "--model", "{repo}", "--revision", "{revision}", "--precision", "{format}"]
		routes: ready: "/health"
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		forceLength: {body: ignore_eos: true, alsoOver: ["responses", "messages"]}
		forces: "grammar"
		tokenize: {route: "/tokenize", field: "prompt", path: "count"}
		cache: {saltField: "cache_salt", reset: "/reset_prefix_cache", alsoOver: ["responses", "messages", "embeddings"]}
		facts: {
			for name in ["version", "model", "revision", "precision", "context_length"] {
				(name): {route: "/info", path: name}
			}
		}
		metrics: {queue: "sim_requests_waiting", batch: "sim_requests_running", kv: "sim_kv_usage", preemptions: "sim_preemptions_total"}
		metrics: {drafted: "sim_drafted_tokens_total", accepted: "sim_accepted_tokens_total"}
		metrics: {requests: "sim_requests_total", inputTokens: "sim_input_tokens_total", cachedTokens: "sim_cached_tokens_total", outputTokens: "sim_output_tokens_total"}
		simulated: true
	}

	// Any server that speaks OpenAI's protocol.
	openai: {
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		forceLength: {body: ignore_eos: true, default: false, alsoOver: ["responses", "messages"]}
		facts: context_length: {route: "/v1/models", path: #"data.#(id=="{model}").max_model_len"#}
		// Hosted APIs have other names for it, and some send the list bare.
		facts: request_limit: {route: "/v1/models", path: #"[data,@this].0.#(id=="{model}").[max_model_len,context_length,context_window].#(>0)"#}
	}

	llamacpp: {
		command: ["llama-server", "--host", "127.0.0.1", "--port", "{port}", "--model", "{path}", "--metrics", "--cache-ram", "0"]
		routes: ready: "/health"
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		// Its Messages route passes on only a few sampling fields.
		forceLength: {body: ignore_eos: true, alsoOver: ["responses"]}
		ignoresFormatOver: ["responses", "messages"]
		forces: "grammar"
		tokenize: {route: "/tokenize", field: "content", path: "tokens.#"}
		cache: {off: cache_prompt: false, alsoOver: ["responses"]}
		facts: {
			version: {route: "/props", path: "build_info"}
			context_length: {route: "/props", path: "default_generation_settings.n_ctx"}
		}
		gguf: {route: "/props", path: "model_path"}
		metrics: {queue: "llamacpp:requests_deferred", batch: "llamacpp:requests_processing", outputTokens: "llamacpp:tokens_predicted_total"}
		metrics: {drafted: "llamacpp:spec_decode_num_draft_tokens_total", accepted: "llamacpp:spec_decode_num_accepted_tokens_total"}
	}

	vllm: {
		command: ["vllm", "serve", "{repo}", "--revision", "{revision}", "--host", "127.0.0.1", "--port", "{port}", "--enable-prompt-tokens-details"]
		routes: ready: "/health"
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		// Its Messages route drops the fields that Anthropic does not define.
		forceLength: {body: ignore_eos: true, alsoOver: ["responses"]}
		ignoresFormatOver: ["messages"]
		forces: "promptLogprobs"
		tokenize: {route: "/tokenize", field: "prompt", path: "count"}
		cache: {saltField: "cache_salt", alsoOver: ["responses", "embeddings"]}
		// This line has what the engine settled on, after reading the checkpoint.
		let config = #"Initializing a V1 LLM engine .* with config: .*?, "#
		facts: {
			version: {route: "/version", path: "version"}
			model: {route: "/v1/models", path: #"data.#(id=="{model}").root"#}
			context_length: {route: "/v1/models", path: #"data.#(id=="{model}").max_model_len"#}
			revision: log:     config + #"revision=(?:None|([\w./-]+)),"#
			dtype: log:        config + #"dtype=torch\.(\w+),"#
			quantization: log: config + #"quantization=([\w-]+),"#
			kv_cache_dtype: log: config + #"kv_cache_dtype=(\w+),"#
			sampling_defaults: log: #"(?:sampling parameters have been overridden by|Using default chat sampling params from) [^{]*(\{.*\})"#
		}
		metrics: {
			queue:       "vllm:num_requests_waiting"
			batch:       "vllm:num_requests_running"
			kv:          "vllm:kv_cache_usage_perc"
			preemptions: "vllm:num_preemptions_total"
			drafted:     "vllm:spec_decode_num_draft_tokens_total"
			accepted:    "vllm:spec_decode_num_accepted_tokens_total"
		}
		metrics: {
			requests:     "vllm:request_success_total"
			inputTokens:  "vllm:prefix_cache_queries_total"
			cachedTokens: "vllm:prefix_cache_hits_total"
			outputTokens: "vllm:generation_tokens_total"
		}
		cardFlags: ["--tensor-parallel-size", "-tp", "--pipeline-parallel-size", "-pp"]
		// Each rank of data parallelism adds its number to the port.
		let sideChannel = {VLLM_NIXL_SIDE_CHANNEL_HOST: "{host}", VLLM_NIXL_SIDE_CHANNEL_PORT: "{port2}"}
		roles: {
			handoff: "vllm"
			prefill: {flags: "--kv-transfer-config": #"{"kv_connector":"NixlConnector","kv_role":"kv_producer"}"#, env: sideChannel}
			decode: {flags: "--kv-transfer-config": #"{"kv_connector":"NixlConnector","kv_role":"kv_consumer"}"#, env: sideChannel}
		}
	}

	sglang: {
		command: ["python3", "-m", "sglang.launch_server", "--model-path", "{repo}", "--revision", "{revision}", "--host", "127.0.0.1", "--port", "{port}", "--enable-metrics", "--enable-cache-report"]
		// Otherwise /health generates a token. The routes that never do answer before the server's warm-up is over.
		env: SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION: "false"
		routes: ready: "/health"
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		forceLength: body: ignore_eos: true
		forces: "echo"
		tokenize: {route: "/v1/tokenize", field: "prompt", path: "count"}
		cache: {saltField: "cache_salt", reset: "/flush_cache"}
		cutsPrompts: {when: {route: "/server_info", path: "allow_auto_truncate"}, log: #"(?:length|pool size).*\. Truncat(?:ing|ed)\b"#}
		facts: {
			version: {route: "/server_info", path: "version"}
			model: {route: "/server_info", path: "model_path"}
			revision: {route: "/server_info", path: "revision"}
			context_length: {route: "/v1/models", path: #"data.#(id=="{model}").max_model_len"#}
			// A small KV cache holds a request below the context. A release that lacks the first has the second, a few tokens lower.
			request_limit: {route: "/server_info", path: "[max_req_len,max_req_input_len].#(>0)"}
			// The route has the flags, so a checkpoint's own types are only in the log, and not in every release's.
			// Each pattern takes the first model's line even if it lacks the value: a draft model's comes next.
			dtype: {route: "/server_info", path: #"[dtype].#(!="auto")"#, log: #"Load weight end\.(?:.* dtype=torch\.(\w+),)?"#}
			quantization: {route: "/server_info", path: "quantization", log: #"Load weight end\.(?:.* quant=([\w-]+),)?"#}
			kv_cache_dtype: {route: "/server_info", path: "[internal_states.0.kv_cache_dtype,kv_cache_dtype].0", log: #"Using KV cache dtype: torch\.(\w+)"#}
			sampling_defaults: log: #"Using default chat sampling params from [^{]*(\{.*\})"#
		}
		metrics: {
			queue:        "sglang:num_queue_reqs"
			batch:        "sglang:num_running_reqs"
			kv:           "sglang:token_usage"
			preemptions:  "sglang:num_retracted_requests_total"
			requests:     "sglang:num_requests_total"
			inputTokens:  "sglang:prompt_tokens_total"
			cachedTokens: "sglang:cached_tokens_total"
			outputTokens: "sglang:generation_tokens_total"
			replicaLabel: "dp_rank"
			lag: {refreshed: "after a prefill, every 40 decode steps, and every 30 s when idle", idle: "30s"}
			live: {
				route: "/v1/loads?include=core&format=prometheus"
				queue: "sglang_num_waiting_reqs"
				batch: "sglang_num_running_reqs"
				kv:    "sglang_token_usage"
			}
		}
		cardFlags: ["--tensor-parallel-size", "--tp-size", "--tp", "--pipeline-parallel-size", "--pp-size"]
		roles: {
			handoff: "sglang"
			prefill: flags: {"--disaggregation-mode": "prefill", "--disaggregation-bootstrap-port": "{port2}"}
			decode: flags: "--disaggregation-mode": "decode"
		}
	}

	// TensorRT-LLM. Only its chat route takes a cache_salt, and it refuses a field that it does not know, so none is sent.
	trtllm: {
		command: ["trtllm-serve", "{repo}", "--revision", "{revision}", "--host", "127.0.0.1", "--port", "{port}"]
		routes: {ready: "/health", responses: "/v1/responses"}
		forceLength: body: ignore_eos: true
		facts: version: {route: "/version", path: "version"}
		metrics: {
			// Its /metrics is JSON, and each reading uses up the statistics.
			route: "/prometheus/metrics"
			queue: "trtllm_num_requests_waiting"
			batch: "trtllm_num_requests_running"
			kv:    "trtllm_kv_cache_utilization"
			lag: refreshed: "when a request ends"
		}
		metrics: {drafted: "trtllm_spec_decode_num_draft_tokens_total", accepted: "trtllm_spec_decode_num_accepted_tokens_total"}
	}

	ollama: {
		command: ["ollama", "serve"]
		// Pruning at start-up could delete what another server on the same store is downloading.
		env: {OLLAMA_HOST: "127.0.0.1:{port}", OLLAMA_NOPRUNE: "1", OLLAMA_NO_CLOUD: "1"}
		// Vulkan ignores CUDA_VISIBLE_DEVICES, and could use a card that the cell was not given.
		env: OLLAMA_VULKAN: "0"
		routes: ready: "/api/version"
		routes: {responses: "/v1/responses", messages: "/v1/messages", embeddings: "/v1/embeddings"}
		setup: {
			model: "assay-{sha256}:latest"
			steps: [
				{route: "/api/blobs/sha256:{sha256}"},
				{route: "/api/create", body: {model: "{model}", files: "model.gguf": "sha256:{sha256}", stream: false}},
			]
		}
		lazy: true
		cutsPrompts: log: "truncating input prompt"
		let loaded = #"[models.#(name=="{model}"),models.#(name=="{model}:latest")].0"#
		facts: {
			version: {route: "/api/version", path: "version"}
			precision: {route: "/api/ps", path: #"[\#(loaded).details.quantization_level].#(!="unknown")"#}
			context_length: {route: "/api/ps", path: "\(loaded).context_length"}
		}
	}

	tgi: {
		command: ["text-generation-launcher", "--model-id", "{repo}", "--revision", "{revision}", "--hostname", "127.0.0.1", "--port", "{port}", "--shard-uds-path", "/tmp/assay-tgi-{port}"]
		// Where its shards meet. As a variable, it gives way to a --master-port among the flags, which may not be given twice.
		env: MASTER_PORT: "{port2}"
		// The router listens only once the model is warm, and its /health may generate.
		routes: ready: "/info"
		// Any other name is taken for an adapter's.
		model: "tgi"
		tokenize: {route: "/tokenize", field: "inputs", path: "#"}
		facts: {
			version: {route: "/info", path: "version"}
			model: {route: "/info", path: "model_id"}
			revision: {route: "/info", path: "model_sha"}
			context_length: {route: "/info", path: "max_total_tokens"}
		}
		metrics: {queue: "tgi_queue_size", batch: "tgi_batch_current_size"}
	}
}
