-- Only the gateway has the key, so it seals the stored events as it starts.
-- Until then an event has no "pathDigest", and its other columns hold plain text.
alter table "webhookEvents" rename column "path" to "sealedSummary";
alter table "webhookEvents" rename column "orderKey" to "orderDigest";
alter table "webhookEvents" add column "pathDigest" text not null default '';
alter table "webhookEvents" add column "isLiveAsync" integer not null default 0;
alter table "webhookEvents" add column "retriedMs" bigint not null default 0;
update "webhookEvents" set "sealedSummary" = json_array("sealedSummary", "eventType", "orderDigest");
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
