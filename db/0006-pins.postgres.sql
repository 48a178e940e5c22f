-- A server whose first list has been accepted, even if that was empty. "holds" is its latest "pin": "hold".
create table "pinnedServers" (
  "commandLine" text not null,
  "server" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "holds" bigint not null,
  primary key ("commandLine", "server")
);

-- One definition of one tool: accepted, waiting, or withdrawn by its server before it was accepted.
-- "grantId" is the grant whose own connection listed it, or empty for the list that all share.
create table "pins" (
  "commandLine" text not null,
  "server" text not null,
  "tool" text not null,
  "digest" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "definition" text not null,
  "state" text not null,
  "grantId" text not null,
  "seenAt" bigint not null,
  primary key ("commandLine", "server", "tool", "digest"),
  foreign key ("commandLine", "server") references "pinnedServers" on delete cascade
);

create index "pins_state_idx" on "pins" ("commandLine", "state", "server");
