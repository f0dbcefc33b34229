# Causal attention with grouped heads.
sizes: {b: 2, heads: 16, groups: 4, queries: 2048, keys: 2048, d: 128}
inputs:
  q: bf16[b, heads, queries, d]
  k: bf16[b, groups, keys, d]
  v: bf16[b, groups, keys, d]
outputs:
  y: bf16[b, heads, queries, d]
compute: |
  scores = q.float() @ k.repeat_interleave(heads // groups, 1).float().mT * d ** -0.5
  scores = where(arange(queries)[:, None] + keys - queries >= arange(keys), scores, -inf)
  y = softmax(scores, -1).to(bf16) @ v.repeat_interleave(heads // groups, 1)
