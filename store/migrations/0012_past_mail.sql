-- The index of past mail. Nothing in it can be read without the mailbox's key: words and addresses are keyed hashes,
-- and references to mail are encrypted.

-- The owner's choice. 'hosted' also allows the whole mailbox to be sent to a hosted embedding model.
ALTER TABLE mailboxes ADD COLUMN indexing text NOT NULL DEFAULT 'on' CHECK (indexing IN ('off', 'on', 'hosted'));

CREATE TABLE indexes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    mailbox_id bigint NOT NULL UNIQUE REFERENCES mailboxes,
    key bytea NOT NULL, -- under COUNTERSIGN_SECRET_KEY
    embedder text, -- the model that its vectors are from
    must_list boolean NOT NULL DEFAULT true, -- whether to compare it with the mailbox's list of mail
    has_job boolean NOT NULL DEFAULT false,
    exchanges int NOT NULL DEFAULT 0,
    words bigint NOT NULL DEFAULT 0
);

-- Each mail in the mailbox. Newer mail has higher ids.
CREATE TABLE index_mails (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    index_id bigint NOT NULL REFERENCES indexes ON DELETE CASCADE,
    exchange bigint, -- NULL until the mail is read, and for mail that is left out
    fingerprint bigint, -- NULL if the mailbox did not give the mail, and 0 for bulk mail
    waiting boolean NOT NULL DEFAULT true,
    ref bytea NOT NULL,
    message_id bytea,
    signs bit varying, -- of the vector's numbers, for a fast first pass
    vector bytea, -- a signed byte for each number
    UNIQUE (index_id, ref)
);
CREATE INDEX index_mails_waiting ON index_mails (index_id, id) WHERE waiting;
CREATE INDEX index_mails_by_exchange ON index_mails (exchange) WHERE exchange IS NOT NULL;

-- A mail together with the owner's replies to it.
CREATE TABLE index_exchanges (
    index_id bigint NOT NULL REFERENCES indexes ON DELETE CASCADE,
    key bigint NOT NULL,
    at timestamptz NOT NULL, -- of its latest mail
    words int NOT NULL,
    terms int[] NOT NULL,
    counts smallint[] NOT NULL,
    PRIMARY KEY (index_id, key)
);
-- Without a pending list, which every search would have to read through.
CREATE INDEX index_exchanges_by_term ON index_exchanges USING gin (terms) WITH (fastupdate = off);

-- How many exchanges have each term. The spare room lets a count change without a new index entry.
CREATE TABLE index_terms (
    index_id bigint NOT NULL REFERENCES indexes ON DELETE CASCADE,
    term int NOT NULL,
    exchanges int NOT NULL,
    PRIMARY KEY (index_id, term)
) WITH (fillfactor = 80);

-- Mailboxes that were connected before drafts used past mail. A row is deleted when its owner is told.
CREATE TABLE untold_mailboxes (mailbox_id bigint PRIMARY KEY REFERENCES mailboxes);
INSERT INTO untold_mailboxes SELECT id FROM mailboxes WHERE removed_at IS NULL;
