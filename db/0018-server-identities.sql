-- Which server has each name in the config, or had it last ("hasVanished"). "fingerprint" is a keyed hash of what
-- its entry runs or calls, and "prefixes" a JSON list of every prefix under which its tools have been served.
create table "serverIdentities" (
  "name" text not null primary key,
  "fingerprint" text,
  "prefixes" text not null,
  "hasVanished" integer not null
);

-- The server's name inside "sealed", if it has been renamed since.
alter table "upstreamCredentials" add column "sealedName" text;

-- A keyed hash of where the server led when the call was held. It is empty once that has changed.
alter table "asks" add column "target" text not null default '';
create index "asks_target_idx" on "asks" ("target", "server");
alter table "allowances" add column "target" text not null default '';
-- The held call's "_meta" and further params, sealed.
alter table "asks" add column "extras" text;

-- Nothing says which target these were given for.
update "asks" set "state" = 'void' where "state" in ('waiting', 'approved');
delete from "allowances";
