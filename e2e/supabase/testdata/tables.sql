-- What both of supaclaw's migration sets have, as far as the bridge touches it.
create extension vector;
create table sessions (
  id uuid primary key default gen_random_uuid(), agent_id text not null, user_id text, channel text,
  started_at timestamptz default now(), ended_at timestamptz, summary text, metadata jsonb default '{}'
);
create table messages (
  id uuid primary key default gen_random_uuid(), session_id uuid references sessions on delete cascade,
  role text not null check (role = any (array['user', 'assistant', 'system', 'tool'])), content text not null,
  created_at timestamptz default now(), token_count int, metadata jsonb default '{}'
);
create table memories (
  id uuid primary key default gen_random_uuid(), agent_id text not null, user_id text, category text, content text not null,
  importance float8 default 0.5 check (importance between 0 and 1), source_session_id uuid references sessions,
  created_at timestamptz default now(), updated_at timestamptz default now(), expires_at timestamptz,
  embedding vector(1536), metadata jsonb default '{}'
);
create index on memories using gin (to_tsvector('english', content));
