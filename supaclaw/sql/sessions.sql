create table if not exists sessions (
  id uuid primary key default gen_random_uuid(),
  agent_id text not null,
  user_id text,
  channel text,
  started_at timestamptz default now(),
  ended_at timestamptz,
  summary text,
  metadata jsonb default '{}'
);
create index if not exists sessions_by_agent on sessions (agent_id, started_at);
create index if not exists sessions_by_user on sessions (user_id);
alter table sessions enable row level security;
