-- The forms that each signed-in browser has sent, so that none is carried out twice.
create table "sentForms" (
  "cookieHash" text not null references "ownerSessions" ("cookieHash") on delete cascade,
  -- The SHA-256 of the form's address and fields.
  "digest" text not null,
  -- What a repeat is told. It is encrypted, and null until the form has been carried out.
  "receipt" text,
  "sentAt" bigint not null,
  primary key ("cookieHash", "digest")
);
