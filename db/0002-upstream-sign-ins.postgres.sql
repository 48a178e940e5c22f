-- The gateway's own OAuth sign-in at a remote server. "sealed" holds the client and its tokens, with the name
-- and the URL of the server that they are for.
create table "upstreamCredentials" (
  "userId" text not null references "user" ("id") on delete cascade,
  "server" text not null,
  "sealed" text not null,
  primary key ("userId", "server")
);

-- Such a sign-in while it waits for the browser. "sealed" is cleared when the browser returns, so that a state
-- works once. "outcome" is for the command that waits.
create table "upstreamSignIns" (
  "stateHash" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "server" text not null,
  "sealed" text,
  "outcome" text,
  "expiresAt" bigint not null
);
