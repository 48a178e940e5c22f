-- Among replicas, each connection of a service takes the next number, and the highest that is open wins.
alter table "tunnels" add column "connections" integer not null default 0;
