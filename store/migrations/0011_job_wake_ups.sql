-- pgqueuer's own trigger wakes every worker for each insert and each delete. Workers listen to this one instead, which
-- fires only for a job that is due before their next poll. The payload is the event that pgqueuer expects.
CREATE FUNCTION wake_workers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('countersign_jobs', json_build_object(
        'channel', 'countersign_jobs', 'type', 'table_changed_event', 'table', TG_TABLE_NAME,
        'operation', lower(TG_OP), 'sent_at', now())::text);
    RETURN NULL;
END $$;

CREATE TRIGGER wake_workers AFTER INSERT OR UPDATE ON pgqueuer FOR EACH ROW
WHEN (NEW.status = 'queued' AND NEW.execute_after < clock_timestamp() + interval '1 second')
EXECUTE FUNCTION wake_workers();
