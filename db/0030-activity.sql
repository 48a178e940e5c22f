-- The totals and the index gain columns and keys, so the gateway builds both again from the entries. Only the
-- counts of stretches whose entries are all pruned have to be carried over.
create table "prunedTotals" as select * from "callTotals"
  where "start" + "stepMs" <= (select coalesce(min("at"), 9000000000000000) from "auditEntries" where "kind" = 'call');
drop table "callTotals";
delete from "auditBlocks";
delete from "settings" where "key" in ('totalledID', 'indexedID');

-- The calls of each stretch of "stepMs", by outcome and rounded duration. An empty "server" stands for all of them.
-- The ids locate a stretch's entries, which times alone cannot do once the clock has stepped.
create table "callTotals" (
  "stepMs" bigint not null,
  "server" text not null,
  "start" bigint not null,
  "outcome" text not null,
  "ms" bigint not null,
  "calls" bigint not null,
  "firstId" bigint not null,
  "lastId" bigint not null,
  primary key ("stepMs", "server", "start", "outcome", "ms")
);
create index "callTotals_start_idx" on "callTotals" ("stepMs", "start");

insert into "callTotals"
  select "stepMs", "server", "start", 'ok', -1, "calls" - "errors", 0, 0 from "prunedTotals" where "calls" > "errors"
  union all
  select "stepMs", "server", "start", 'error', -1, "errors", 0, 0 from "prunedTotals" where "errors" > 0;
drop table "prunedTotals";

-- The same calls by tool.
create table "toolTotals" (
  "stepMs" bigint not null,
  "start" bigint not null,
  "server" text not null,
  "name" text not null,
  "outcome" text not null,
  "calls" bigint not null,
  primary key ("stepMs", "start", "server", "name", "outcome")
);

-- The audit trail is searched by a client's name or label, in any letter case.
create index "grants_lower_name_idx" on "grants" (lower("name"));
create index "grants_lower_label_idx" on "grants" (lower("label"));

-- An admin has rejected this definition.
alter table "pins" add column "isRejected" integer not null default 0;
