-- Why none of the user's grants, sessions and tunnel tokens work for now. It follows from "confirmations".
alter table "user" add column "suspension" text;

-- What the identity provider last said of a user. The row outlasts their link, so unlinking escapes no check.
create table "confirmations" (
  "userId" text not null primary key references "user" ("id") on delete cascade,
  "issuer" text not null,
  "subject" text not null,
  "email" text,
  -- A JSON list.
  "groups" text not null,
  -- Null until a gateway with single sign-on has started.
  "confirmedAt" bigint,
  -- Sealed.
  "refreshToken" text,
  "refreshAt" bigint not null default 0,
  -- Set while the provider refuses the refresh token.
  "isRefused" integer not null default 0
);

-- A user is covered if they are linked, or were added by their first sign-in. Unlinking erased the groups that
-- "allow" may have admitted them by, so such a row has no issuer, and only its age counts.
insert into "confirmations" ("userId", "issuer", "subject", "email", "groups")
select "user"."id", case when "unlinkedAt" is null then "providerId" else '' end, "accountId", "shownEmail", "providerGroups"
from "user" join "account" on "account"."id" = (
  select "own"."id" from "account" as "own"
  where "own"."userId" = "user"."id" and ("own"."unlinkedAt" is null or "own"."createdAt" = "user"."createdAt")
  order by "own"."createdAt" desc limit 1
)
where "user"."id" <> 'owner';
