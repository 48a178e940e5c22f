-- What an admin has allowed beyond the list of hosts in a server's sandbox. "destination" is host:port.
create table "allowedHosts" (
  "server" text not null,
  "destination" text not null,
  "createdAt" bigint not null,
  primary key ("server", "destination")
);

-- The latest hosts that each server's sandbox has refused.
create table "refusedHosts" (
  "server" text not null,
  "destination" text not null,
  -- Set if the host is on a private address.
  "privateAddress" text,
  "isDismissed" integer not null,
  -- When the refusal was last audited.
  "at" bigint not null,
  primary key ("server", "destination")
);
