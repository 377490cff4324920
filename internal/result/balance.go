package result

// Balance is one server of a deployment, at one point.
type Balance struct {
	OfCell
	StageLoad
	Replica string `col:"replica"`
	// Role is "replica", "prefill" or "decode". Shares are among the servers of one role.
	Role string `col:"role"`
	// Source is "requests", "request_counters" or "token_counters", or "" if the share is unknown.
	Source    string   `col:"source"`
	Requests  *int64   `col:"requests"`
	LoadShare *float64 `col:"load_share"`
	// LoadRatio is the share over an even one.
	LoadRatio   *float64 `col:"load_ratio"`
	Lopsided    bool     `col:"lopsided"`
	CachedShare *float64 `col:"cached_share"`
	MeanQueue   *float64 `col:"queue_mean"`
	MeanBatch   *float64 `col:"batch_mean"`
	MostKV      *float64 `col:"kv_usage_max"`
}

const balanceSQL = "from balance order by role desc, length(replica), replica"
