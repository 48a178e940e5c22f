-- Each user has their own names for agent tokens, so that nobody learns or blocks another's.
drop index "grants_agent_name_idx";
create unique index "grants_agent_name_idx" on "grants" ("userId", "name") where "kind" = 'agent';
