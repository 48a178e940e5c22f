-- A public URL used to end the grants for the local one, and their owners were told so. The local URL now works beside
-- it, so they get an audience that no URL has.
update "grants" set "audience" = ''
where "audience" like 'http:%'
  and exists (select 1 from "settings" where "key" = 'serving' and "value" like '{"origin":"https:%');
