-- The values of "gatehouse secrets set". "sealed" holds the name too, so that no value can pass for another's.
create table "secrets" (
  "name" text not null primary key,
  "sealed" text not null,
  "updatedAt" bigint not null
);
