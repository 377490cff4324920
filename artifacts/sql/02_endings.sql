-- Macros on how a reply ended.

-- The reasons are those that the protocol reads as the cap.
create temp macro ended_at_limit(reason) as lower(reason) in ('length', 'max_tokens', 'max_output_tokens', 'model_length', 'token_limit');

-- A server may leave a few tokens out of its count, such as the marks around reasoning.
create temp macro ended_under_cap(reason, tokens, cap) as ended_at_limit(reason) and tokens < least(0.9 * cap, cap - 4);
