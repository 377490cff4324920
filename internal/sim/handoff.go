package sim

// Prefill and decode on separate servers follow vLLM's convention. A router asks the first for one token, with
// kv_transfer_params that have do_remote_decode. It adds those of the reply to the request that it sends the second.

const (
	roleBoth    = "both"
	rolePrefill = "prefill"
	roleDecode  = "decode"

	handoffField = "kv_transfer_params"
)

// A handoff is what a request says of its other half. It is zero if there is none.
type handoff struct {
	role   string // that the request takes the server to have
	cached int    // prompt tokens that the prefill server found in its cache
}

func readHandoff(body members) (h handoff) {
	params := body.get(handoffField).object()
	switch {
	case params.get("do_remote_decode").flag():
		h.role = rolePrefill
	case params.get("do_remote_prefill").flag():
		h.role = roleDecode
		if n := params.get("cached_tokens").integer(); n != nil {
			h.cached = *n
		}
	}
	return h
}

// apply tells a sequence that its prompt was computed elsewhere, if it was.
func (h handoff) apply(cfg Config, q *sequence) *refusal {
	if h.role != "" && h.role != cfg.Role {
		return invalid("%s are for a server with --role %s, and this one has --role %s", handoffField, h.role, cfg.Role)
	}
	if h.role == roleDecode {
		q.prefilled, q.cached = true, min(max(h.cached, 0), q.prompt)
	}
	return nil
}

// onward adds to a prefill server's reply what the decode server needs.
func (h handoff) onward(reply object, seen progress) object {
	if h.role == rolePrefill {
		reply[handoffField] = object{"do_remote_prefill": true, "do_remote_decode": false, "cached_tokens": seen.cached}
	}
	return reply
}
