-- needs: nothing
-- Which readings come from a server's own page of metrics, and which of those only rise.
create temp macro server_counter(metric) as
    metric in ('preemptions', 'drafted_tokens', 'accepted_tokens', 'served_requests', 'input_tokens', 'cached_tokens', 'output_tokens');
create temp macro server_metric(metric) as server_counter(metric) or metric in ('queue', 'batch', 'kv_usage');
