-- How many refusals, or pruned entries, this entry stands for.
alter table "auditEntries" add column "count" bigint not null default 1;

-- How many entries that may be pruned by count each source of each user has. A source is a grant, or else a
-- kind and an outcome. None of its entries has an id below "fromId".
create table "auditSources" (
  "userId" text not null,
  "source" text not null,
  "entries" bigint not null,
  "fromId" bigint not null,
  primary key ("userId", "source")
);

-- The first entry that a sum covers. Times alone cannot find it once the clock has stepped.
alter table "callTotals" add column "firstId" bigint;

-- The store's uptime at the rotation, which measures the reuse window across a step of the clock.
alter table "rotations" add column "uptime" bigint;

-- Events are pruned in the order of their arrival, whatever the clock said.
drop index "webhookEventsSettled";
create index "webhookEventsSettled" on "webhookEvents" ("userId", "seq") where "state" <> 'pending';

-- The clock may be wrong at the first start after the upgrade, so the last entry says what time it was before.
insert into "settings" ("key", "value")
  select 'clockHistory', '{"uptime":0,"offset":' || "at" || ',"earlier":[]}'
  from "auditEntries" where true order by "id" desc limit 1
  on conflict do nothing;
