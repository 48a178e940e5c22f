-- 1 for a grant in search mode, whose client is given tools to search with in place of the list.
alter table "grants" add column "search" integer not null default 0;
