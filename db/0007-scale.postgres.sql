-- A token answer between its commit and its sending. "answer" is sealed, "requestHash" is of the code or refresh
-- token that it was bought with, and "runId" names the run of the process that made it.
create table "unsentAnswers" (
  "grantId" text not null primary key references "grants" ("id") on delete cascade,
  "requestHash" text not null,
  "runId" text not null,
  "answer" text not null
);

-- The trail's calls, summed for the chart by stretches of "stepMs". An empty "server" stands for all of them.
create table "callTotals" (
  "stepMs" bigint not null,
  "server" text not null,
  "start" bigint not null,
  "calls" bigint not null,
  "errors" bigint not null,
  "timed" bigint not null,
  "totalMs" double precision not null,
  "slowestMs" double precision not null,
  primary key ("stepMs", "server", "start")
);

create index "callTotals_start_idx" on "callTotals" ("stepMs", "start");

-- Lets the pruning of never-approved clients pass the others by.
alter table "oauthClient" add column "wasApproved" bigint not null default 0;
update "oauthClient" set "wasApproved" = 1 where "clientId" in (select "clientId" from "grants");
drop index "oauthClient_userId_idx";
create index "oauthClient_userId_idx" on "oauthClient" ("userId", "wasApproved", "createdAt");

-- For the lists of grants, and a returning client's history.
create index "grants_live_idx" on "grants" ("createdAt", "id") where "endedAt" is null;
create index "grants_kind_idx" on "grants" ("kind", "endedAt", "createdAt", "id");
create index "grants_name_idx" on "grants" ("name", "createdAt");
drop index "grants_clientId_idx";
create index "grants_clientId_idx" on "grants" ("clientId", "createdAt");

-- For start-up and the sweep.
create index "grants_unbound_idx" on "grants" ("commandLine") where "commandLine" is null;
create index "grants_expiresAt_idx" on "grants" ("expiresAt") where "endedAt" is null;
create index "grants_unredeemed_idx" on "grants" ("kind", "endedAt", "redeemedAt", "createdAt")
  where "redeemedAt" is null;
create index "oauthAccessToken_expiresAt_idx" on "oauthAccessToken" ("expiresAt");
create index "oauthRefreshToken_expiresAt_idx" on "oauthRefreshToken" ("expiresAt");
create index "rotations_open_idx" on "rotations" ("rotatedAt") where "answer" is not null;
create index "asks_expiresAt_idx" on "asks" ("expiresAt");
create index "events_createdAt_idx" on "events" ("createdAt");
