-- A service that may dial in. Its name is the server's name.
create table "tunnels" (
  "name" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "createdAt" bigint not null
);

-- "serial" rises with each rotation. Only a token that has been replaced has an "expiresAt".
create table "tunnelTokens" (
  "id" text not null primary key,
  "tunnel" text not null references "tunnels" ("name") on delete cascade,
  "userId" text not null references "user" ("id") on delete cascade,
  "serial" integer not null,
  "tokenHash" text not null unique,
  "createdAt" bigint not null,
  "expiresAt" bigint,
  unique ("tunnel", "serial")
);
