-- What one replica sends another, until that one reads it. Unlogged, so that no body reaches a WAL archive.
create unlogged table "replicaMessages" (
  "id" bigint generated always as identity primary key,
  "recipient" integer not null,
  "sender" integer not null,
  "sealed" text not null
);

-- Ciphertext does not compress.
alter table "replicaMessages" alter column "sealed" set storage external;

create index "replicaMessages_recipient_idx" on "replicaMessages" ("recipient");
