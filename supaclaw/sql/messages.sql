create table if not exists messages (
  id uuid primary key default gen_random_uuid(),
  session_id uuid references sessions on delete cascade,
  role text not null check (role in ('user', 'assistant', 'system', 'tool')),
  content text not null,
  created_at timestamptz default now(),
  token_count integer,
  metadata jsonb default '{}'
);
create index if not exists messages_by_session on messages (session_id, created_at);
alter table messages enable row level security;
