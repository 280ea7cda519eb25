-- The shorter set: no external_key, and a search that hides expired rows.
create function match_memories(
  query_embedding vector(1536), match_threshold float8 = 0.7, match_count int = 10,
  p_agent_id text = null, p_user_id text = null, p_category text = null, p_min_importance float8 = null
) returns table (id uuid, agent_id text, user_id text, content text, metadata jsonb, source_session_id uuid, similarity float8) language sql as $$
  select id, agent_id, user_id, content, metadata, source_session_id, 1 - (embedding <=> query_embedding) from memories
  where agent_id = coalesce(p_agent_id, agent_id) and (expires_at < now()) is not true and 1 - (embedding <=> query_embedding) > match_threshold
    and (user_id <> p_user_id) is not true and (category <> p_category) is not true and (importance < p_min_importance) is not true
  order by 7 desc limit match_count
$$;
