-- Only the secret key gets in. The public one would let anybody read every conversation.
do $$ begin
  if exists (select from pg_roles where rolname = 'service_role') then
    grant select, insert, update, delete on sessions, messages, memories to service_role;
  end if;
end $$;
notify pgrst, 'reload schema';
