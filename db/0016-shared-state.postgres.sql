-- What a legacy client has asked for in its session. A lone gateway keeps this in memory.
create table "sessionWishes" (
  "grantId" text not null,
  -- Empty for a client without a session.
  "sessionId" text not null,
  "userId" text not null,
  "logLevel" text,
  -- A JSON list of the resources that it follows.
  "uris" text not null,
  "usedAt" bigint not null,
  primary key ("grantId", "sessionId")
);

-- The forwarders that run inside the gateway. Every replica runs each, and the URL's lease says which delivers.
create table "ownForwarders" (
  "channelId" text not null primary key references "webhookUrls" ("id") on delete cascade,
  "userId" text not null,
  -- JSON: its grant, what that allowed at the start, and its target.
  "errand" text not null,
  "createdAt" bigint not null
);

-- An index entry holds about 2,700 bytes, and a server chooses its tools' names. The digest covers the name.
alter table "pins" drop constraint "pins_pkey", add primary key ("commandLine", "server", "digest");
