-- A public URL, tied to one user and one local port. "id" is its channel id, which is no secret.
create table "webhookUrls" (
  "id" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "port" integer not null,
  "label" text,
  "secretHash" text not null unique,
  "sealedSecret" text not null,
  "replyMode" text not null,
  "syncTimeoutSeconds" real not null,
  "policy" text not null,
  "orderBy" text,
  "allowedPaths" text not null,
  "sealedSigningSecret" text,
  -- The UTC day of the last event, in days since 1970, and how many events that day had.
  "day" integer not null default 0,
  "dayCount" integer not null default 0,
  "lastEventAt" bigint,
  "leaseHolder" text,
  "leaseName" text,
  "leaseExpiresAt" bigint,
  "createdAt" bigint not null,
  unique ("userId", "port")
);

-- "seq" is the order of arrival, and "receivedAt" never falls as it rises.
create table "webhookEvents" (
  "seq" integer primary key autoincrement,
  "id" text not null unique,
  "userId" text not null,
  "channelId" text not null references "webhookUrls" ("id") on delete cascade,
  "kind" text not null,
  "replayOf" text,
  "method" text not null,
  "path" text not null,
  "eventType" text,
  "orderKey" text not null,
  "bodyBytes" integer not null,
  "storedBytes" integer not null,
  "receivedAt" bigint not null,
  "state" text not null default 'pending',
  "isHead" integer not null default 0,
  "attempts" integer not null default 0,
  "nextAttemptAt" bigint not null default 0,
  "heldSince" bigint,
  "responseStatus" integer,
  "latencyMs" integer,
  "error" text,
  "deliveredAt" bigint
);
create index "webhookEventsByUser" on "webhookEvents" ("userId", "receivedAt", "seq");
create index "webhookEventsByChannel" on "webhookEvents" ("channelId", "receivedAt", "seq");
create index "webhookEventsPending" on "webhookEvents" ("channelId", "seq") where "state" = 'pending';
create index "webhookEventsByKey" on "webhookEvents" ("channelId", "orderKey", "seq") where "state" = 'pending';
create index "webhookEventsHeads" on "webhookEvents" ("channelId", "nextAttemptAt", "seq") where "isHead" = 1;
create index "webhookEventsSettled" on "webhookEvents" ("userId", "receivedAt") where "state" <> 'pending';

-- Apart from the events, so that a listing reads no body. Credentials are masked in "headers".
create table "webhookRequests" (
  "seq" integer primary key references "webhookEvents" ("seq") on delete cascade,
  "userId" text not null,
  "headers" text not null,
  "sealedHeaders" text,
  "body" blob not null
);

create table "webhookAnswers" (
  "seq" integer primary key references "webhookEvents" ("seq") on delete cascade,
  "userId" text not null,
  "headers" text not null,
  "sealedHeaders" text,
  "body" blob not null
);

create table "webhookUsage" (
  "userId" text not null primary key references "user" ("id") on delete cascade,
  "storedBytes" bigint not null default 0,
  "pendingBytes" bigint not null default 0
);

-- The triggers keep the usage, and "isHead", which marks the oldest pending event of each ordering key.
create trigger "webhookEventAdded" after insert on "webhookEvents" begin
  insert into "webhookUsage" ("userId", "storedBytes", "pendingBytes")
    values (new."userId", new."storedBytes", new."storedBytes" * (new."state" = 'pending'))
    on conflict ("userId") do update set
      "storedBytes" = "storedBytes" + excluded."storedBytes",
      "pendingBytes" = "pendingBytes" + excluded."pendingBytes";
  update "webhookEvents" set "isHead" = 1 where "seq" = new."seq" and "state" = 'pending' and not exists (
    select 1 from "webhookEvents" indexed by "webhookEventsByKey"
      where "channelId" = new."channelId" and "orderKey" = new."orderKey" and "state" = 'pending' and "seq" < new."seq"
  );
end;

create trigger "webhookEventSettled" after update of "state" on "webhookEvents"
when old."state" = 'pending' and new."state" <> 'pending' begin
  update "webhookEvents" set "isHead" = 0 where "seq" = new."seq";
  update "webhookEvents" set "isHead" = 1 where "seq" = (
    select min("seq") from "webhookEvents" indexed by "webhookEventsByKey"
      where "channelId" = new."channelId" and "orderKey" = new."orderKey" and "state" = 'pending'
  );
end;

create trigger "webhookEventChanged" after update of "state", "storedBytes" on "webhookEvents" begin
  update "webhookUsage" set
    "storedBytes" = "storedBytes" + new."storedBytes" - old."storedBytes",
    "pendingBytes" = "pendingBytes"
      + new."storedBytes" * (new."state" = 'pending') - old."storedBytes" * (old."state" = 'pending')
    where "userId" = new."userId";
end;

create trigger "webhookEventRemoved" after delete on "webhookEvents" begin
  update "webhookUsage" set
    "storedBytes" = "storedBytes" - old."storedBytes",
    "pendingBytes" = "pendingBytes" - old."storedBytes" * (old."state" = 'pending')
    where "userId" = old."userId";
end;

create trigger "webhookAnswerAdded" after insert on "webhookAnswers" begin
  update "webhookEvents" set "storedBytes" = "storedBytes" + length(new."headers") + length(new."body")
    where "seq" = new."seq";
end;

create trigger "webhookAnswerRemoved" after delete on "webhookAnswers" begin
  update "webhookEvents" set "storedBytes" = "storedBytes" - length(old."headers") - length(old."body")
    where "seq" = old."seq";
end;
