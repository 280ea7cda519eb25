alter table sessions add column if not exists external_key text;
create unique index if not exists sessions_open_by_key on sessions (external_key) where ended_at is null;
notify pgrst, 'reload schema';
