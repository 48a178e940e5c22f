-- A link from "gatehouse login" that has not been used yet.
create table "loginLinks" (
  "secretHash" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "expiresAt" bigint not null
);

-- A browser that is signed in to the dashboard at "origin". No token depends on one.
create table "ownerSessions" (
  "cookieHash" text not null primary key,
  "keyHash" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "origin" text not null,
  "expiresAt" bigint not null
);

-- As better-auth's passkey plugin defines it.
create table "passkey" (
  "id" text not null primary key,
  "name" text,
  "publicKey" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "credentialID" text not null unique,
  "counter" bigint not null,
  "deviceType" text not null,
  "backedUp" bigint not null,
  "transports" text,
  "createdAt" text,
  "aaguid" text
);
