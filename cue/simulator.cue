package experiment

// The simulator's part in deployments. Its pair takes vLLM's hand-over, so vllm-router can stand in front of it too.
#Library: sim: {
	roles: {handoff: "vllm", prefill: flags: "--role": "prefill", decode: flags: "--role": "decode"}
	cardFlags: ["--tensor-parallel"]
}

#Routers: sim: {
	command: ["{assay}", "sim", "router", "--port", "{port}"]
	replicas: ["--replicas={replicas}"]
	roles: {handoff: "vllm", prefill: ["--prefill", "{url}"], decode: ["--decode", "{url}"]}
	affinity: {header: "X-Session-Id", flags: "--policy": "session"}
	replicaHeader: "X-Smg-Routed-Worker-Id"
}
