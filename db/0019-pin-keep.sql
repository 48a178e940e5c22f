-- A server's latest "pin" setting.
alter table "pinnedServers" add column "mode" text not null default 'warn';
update "pinnedServers" set "mode" = 'hold' where "holds" = 1;
alter table "pinnedServers" drop column "holds";

-- A keyed digest of the config entry under which it was last listed. Null while only its tools are pinned.
alter table "pinnedServers" add column "entryDigest" text;

-- Clients already had this tool when new tools began to wait, so it stays callable until it is accepted.
alter table "pins" add column "wasServed" integer not null default 0;
update "pins" set "wasServed" = 1
where "state" = 'waiting' and exists (
  select 1 from "pinnedServers"
  where "pinnedServers"."commandLine" = "pins"."commandLine" and "pinnedServers"."server" = "pins"."server"
    and "mode" = 'warn'
);

-- The server has not been listed since this sign-in.
alter table "upstreamCredentials" add column "awaitsList" integer not null default 0;
