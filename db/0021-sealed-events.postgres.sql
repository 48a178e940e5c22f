-- Only the gateway has the key, so it seals the stored events as it starts.
-- Until then an event has no "pathDigest", and its other columns hold plain text.
alter table "webhookEvents" rename column "path" to "sealedSummary";
alter table "webhookEvents" rename column "orderKey" to "orderDigest";
alter table "webhookEvents" add column "pathDigest" text not null default '';
alter table "webhookEvents" add column "isLiveAsync" bigint not null default 0;
alter table "webhookEvents" add column "retriedMs" bigint not null default 0;
update "webhookEvents" set "sealedSummary" = json_build_array("sealedSummary", "eventType", "orderDigest")::text;
alter table "webhookEvents" drop column "eventType";

update "webhookEvents" set "isLiveAsync" = 1
  where "state" = 'pending' and "kind" = 'live'
    and "channelId" in (select "id" from "webhookUrls" where "replyMode" = 'async')
    and "seq" in (select "seq" from "webhookRequests" where "headers" not like '%"Gatehouse/% (test event)"%');

alter table "webhookRequests" rename column "sealedHeaders" to "sealedCredentials";
alter table "webhookRequests" rename column "headers" to "sealedHeaders";
alter table "webhookRequests" rename column "body" to "sealedBody";
alter table "webhookAnswers" rename column "sealedHeaders" to "sealedCredentials";
alter table "webhookAnswers" rename column "headers" to "sealedHeaders";
alter table "webhookAnswers" rename column "body" to "sealedBody";

-- A user who has ever had an event has a usage row, and deleted events may still lie in free pages.
insert into "settings" ("key", "value")
  select 'hasPlainEvents', 'true' where exists (select 1 from "webhookUsage");

-- PostgreSQL does not rename columns inside functions.
create or replace function "webhookEventAdded"() returns trigger language plpgsql as $$ begin
  insert into "webhookUsage" as usage ("userId", "storedBytes", "pendingBytes")
    values (new."userId", new."storedBytes", new."storedBytes" * (new."state" = 'pending')::int)
    on conflict ("userId") do update set
      "storedBytes" = usage."storedBytes" + excluded."storedBytes",
      "pendingBytes" = usage."pendingBytes" + excluded."pendingBytes";
  update "webhookEvents" set "isHead" = 1 where "seq" = new."seq" and "state" = 'pending' and not exists (
    select 1 from "webhookEvents"
      where "channelId" = new."channelId" and "orderDigest" = new."orderDigest" and "state" = 'pending' and "seq" < new."seq"
  );
  return null;
end $$;

create or replace function "webhookEventSettled"() returns trigger language plpgsql as $$ begin
  update "webhookEvents" set "isHead" = 0 where "seq" = new."seq";
  update "webhookEvents" set "isHead" = 1 where "seq" = (
    select min("seq") from "webhookEvents"
      where "channelId" = new."channelId" and "orderDigest" = new."orderDigest" and "state" = 'pending'
  );
  return null;
end $$;

create or replace function "webhookAnswerAdded"() returns trigger language plpgsql as $$ begin
  update "webhookEvents" set "storedBytes" = "storedBytes" + length(new."sealedHeaders") + length(new."sealedBody")
    where "seq" = new."seq";
  return null;
end $$;

create or replace function "webhookAnswerRemoved"() returns trigger language plpgsql as $$ begin
  update "webhookEvents" set "storedBytes" = "storedBytes" - length(old."sealedHeaders") - length(old."sealedBody")
    where "seq" = old."seq";
  return null;
end $$;
