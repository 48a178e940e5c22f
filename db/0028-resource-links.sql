-- The links that a server has given a user to resources that it does not list.
create table "resourceLinks" (
  "userId" text not null references "user" ("id") on delete cascade,
  -- The SHA-256 of the URI, which may hold a secret.
  "uriDigest" text not null,
  "server" text not null,
  "expiresAt" bigint not null,
  primary key ("userId", "uriDigest", "server")
);
