-- A user's id is their name, and is never given to another: a removed user keeps their row.
alter table "user" add column "level" text not null default 'viewer';
-- The verified address that their identity provider gave last. It is shown, and identifies nobody.
alter table "user" add column "shownEmail" text;
-- A JSON list of group names.
alter table "user" add column "groups" text not null default '[]';
-- Their own ceiling, as rules.
alter table "user" add column "ceiling" text;
-- What their level, their own ceiling and their groups' come to: lists of rules, each of which must cover a call.
alter table "user" add column "ceilings" text not null default '[[]]';
alter table "user" add column "removedAt" bigint;
update "user" set "level" = 'admin', "ceilings" = '[]' where "id" = 'owner';

create table "groupCeilings" (
  "name" text not null primary key,
  "ceiling" text not null
);

-- An account at an identity provider: "providerId" is its issuer, and "accountId" its subject.
create unique index "account_identity_idx" on "account" ("providerId", "accountId");
create index "grants_userId_idx" on "grants" ("userId", "kind", "endedAt", "createdAt", "id");
