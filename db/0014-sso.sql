-- An unlinked account keeps its row, or its holder could come back as a newcomer, free of their level and ceiling.
alter table "account" add column "unlinkedAt" bigint;

-- What the identity provider gave a user, so that it can take away that and nothing else.
-- A JSON list of those of their groups that came from it.
alter table "user" add column "providerGroups" text not null default '[]';
-- Set while they are an admin by "adminGroups".
alter table "user" add column "levelBeforeAdmin" text;
