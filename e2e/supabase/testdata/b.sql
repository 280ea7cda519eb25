-- The longer set: external_key, and a search that hides archived rows and takes no user.
alter table sessions add external_key text;
create unique index on sessions (external_key) where ended_at is null;
alter table memories add tags text[], add archived_at timestamptz;
create function match_memories(query_embedding vector(1536), p_agent_id text = null, match_threshold float8 = 0.7, match_count int = 10)
returns table (id uuid, agent_id text, user_id text, content text, similarity float8) language sql as $$
  select id, agent_id, user_id, content, 1 - (embedding <=> query_embedding) from memories
  where agent_id = coalesce(p_agent_id, agent_id) and archived_at is null and 1 - (embedding <=> query_embedding) > match_threshold
  order by 5 desc limit match_count
$$;
