ALTER TABLE requests
    ADD COLUMN quoted text NOT NULL DEFAULT '', -- messages that were shared with it, which are other people's words
    ADD COLUMN followed boolean NOT NULL DEFAULT false; -- it moved with its card when the mailbox got another desk

-- Finds one mail in all the mailboxes that it reached.
CREATE INDEX mails_by_message_id_alone ON mails USING hash (message_id);

CREATE INDEX versions_of_meetings ON versions (approval_id) WHERE action::text LIKE '%schedule_meeting%';

ALTER TABLE follow_ups ADD COLUMN set_by bigint; -- the thread of the request that set it
