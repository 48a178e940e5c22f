-- "rule" names what held the call. "proposal" has the terms that an allowance of calls like it would have, sealed.
alter table "asks" add column "rule" text;
alter table "asks" add column "proposal" text;

-- A grant may now have several allowances for one tool. "terms" is sealed, and is null in the older rows, which
-- cover any arguments. A standing allowance has no "expiresAt".
create table "newAllowances" (
  "id" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "grantId" text not null references "grants" ("id") on delete cascade,
  "server" text not null,
  "tool" text not null,
  "target" text not null,
  "terms" text,
  "expiresAt" bigint
);

insert into "newAllowances" ("id", "userId", "grantId", "server", "tool", "target", "expiresAt")
select "grantId" || row_number() over (), "userId", "grantId", "server", "tool", "target", "expiresAt"
from "allowances";

drop table "allowances";
alter table "newAllowances" rename to "allowances";
create index "allowances_grantId_idx" on "allowances" ("grantId");
