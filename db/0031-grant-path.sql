-- NAME, for a grant that was given at /mcp/NAME and works only there.
alter table "grants" add column "path" text;
