-- Says that the block of the trail's ids from "start" on has an entry with this "key", such as 'server files'.
create table "auditBlocks" (
  "key" text not null,
  "start" bigint not null,
  primary key ("key", "start")
) without rowid;

create index "auditBlocks_start_idx" on "auditBlocks" ("start");
