create extension if not exists vector;
create table if not exists memories (
  id uuid primary key default gen_random_uuid(),
  agent_id text not null,
  user_id text,
  category text,
  content text not null,
  importance double precision default 0.5 check (importance between 0 and 1),
  source_session_id uuid references sessions,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  expires_at timestamptz,
  archived_at timestamptz,
  tags text[],
  embedding vector(1536),
  metadata jsonb default '{}'
);
create index if not exists memories_by_scope on memories (agent_id, user_id);
create index if not exists memories_by_words on memories using gin (to_tsvector('english', content));
alter table memories enable row level security;
