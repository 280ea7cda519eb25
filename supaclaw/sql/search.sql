create or replace function match_memories(
  query_embedding vector, match_threshold double precision default 0.7, match_count integer default 10, p_agent_id text default null
) returns table (
  id uuid, agent_id text, user_id text, category text, content text, importance double precision, created_at timestamptz,
  similarity double precision
) language sql stable as $$
  select * from (
    select m.id, m.agent_id, m.user_id, m.category, m.content, m.importance, m.created_at, 1 - (m.embedding <=> query_embedding) as similarity
    from memories m
    where m.agent_id = coalesce(p_agent_id, m.agent_id) and coalesce(m.expires_at > now(), true)
  ) scored
  where similarity > match_threshold
  order by similarity desc
  limit match_count
$$;

-- The bridge does not call this one. supaclaw's own client does.
create or replace function hybrid_search_memories(
  query_text text, query_embedding vector, vector_weight double precision default 0.7, keyword_weight double precision default 0.3,
  match_count integer default 10, p_agent_id text default null
) returns table (
  id uuid, agent_id text, user_id text, category text, content text, importance double precision, created_at timestamptz,
  combined_score double precision
) language sql stable as $$
  select id, agent_id, user_id, category, content, importance, created_at,
    vector_weight * similarity + keyword_weight * ts_rank(to_tsvector('english', content), plainto_tsquery('english', query_text)) as combined_score
  from match_memories(query_embedding, -2, null, p_agent_id)
  order by combined_score desc
  limit match_count
$$;
notify pgrst, 'reload schema';
