-- What the sender of an async event gets. Existing URLs keep the 202 that they have always answered.
alter table "webhookUrls" add column "replyStatus" integer not null default 202;

-- Null stands for the JSON receipt.
alter table "webhookUrls" add column "replyBody" text;
