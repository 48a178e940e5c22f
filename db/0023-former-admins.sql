-- A tunnel token ends when the user who was shown it is no longer an admin.
delete from "tunnelTokens"
where "userId" in (select "id" from "user" where "level" <> 'admin' or "removedAt" is not null);
