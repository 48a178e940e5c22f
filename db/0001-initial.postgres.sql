-- Tables with singular names are the ones that better-auth and its OAuth provider expect. Their times are
-- ISO text. Ours have plural names and count milliseconds.

create table "user" (
  "id" text not null primary key,
  "name" text not null,
  "email" text not null unique,
  "emailVerified" bigint not null,
  "image" text,
  "createdAt" text not null,
  "updatedAt" text not null
);

insert into "user" values (
  'owner', 'owner', 'owner@gatehouse.invalid', 0, null,
  to_char(now() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
  to_char(now() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
);

create table "session" (
  "id" text not null primary key,
  "expiresAt" text not null,
  "token" text not null unique,
  "createdAt" text not null,
  "updatedAt" text not null,
  "ipAddress" text,
  "userAgent" text,
  "userId" text not null references "user" ("id") on delete cascade,
  "grantId" text
);

create table "account" (
  "id" text not null primary key,
  "accountId" text not null,
  "providerId" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "accessToken" text,
  "refreshToken" text,
  "idToken" text,
  "accessTokenExpiresAt" text,
  "refreshTokenExpiresAt" text,
  "scope" text,
  "password" text,
  "createdAt" text not null,
  "updatedAt" text not null
);

create table "verification" (
  "id" text not null primary key,
  "identifier" text not null,
  "value" text not null,
  "expiresAt" text not null,
  "createdAt" text not null,
  "updatedAt" text not null
);

create table "oauthClient" (
  "id" text not null primary key,
  "clientId" text not null unique,
  "clientSecret" text,
  "clientDiscoveryId" text,
  "disabled" bigint,
  "skipConsent" bigint,
  "enableEndSession" bigint,
  "subjectType" text,
  "scopes" text,
  "clientCredentialsScopes" text,
  "userId" text references "user" ("id") on delete cascade,
  "createdAt" text,
  "updatedAt" text,
  "name" text,
  "uri" text,
  "icon" text,
  "contacts" text,
  "tos" text,
  "policy" text,
  "softwareId" text,
  "softwareVersion" text,
  "softwareStatement" text,
  "redirectUris" text not null,
  "postLogoutRedirectUris" text,
  "backchannelLogoutUri" text,
  "backchannelLogoutSessionRequired" bigint,
  "tokenEndpointAuthMethod" text,
  "applicationType" text,
  "jwks" text,
  "jwksUri" text,
  "grantTypes" text,
  "responseTypes" text,
  "requirePKCE" bigint,
  "dpopBoundAccessTokens" bigint,
  "referenceId" text,
  "metadata" text
);

create table "oauthResource" (
  "id" text not null primary key,
  "identifier" text not null unique,
  "name" text not null,
  "accessTokenTtl" bigint,
  "refreshTokenTtl" bigint,
  "signingAlgorithm" text,
  "signingKeyId" text,
  "allowedScopes" text,
  "customClaims" text,
  "dpopBoundAccessTokensRequired" bigint,
  "disabled" bigint,
  "createdAt" text,
  "updatedAt" text,
  "policyVersion" bigint,
  "metadata" text
);

create table "oauthClientResource" (
  "id" text not null primary key,
  "clientId" text not null references "oauthClient" ("clientId") on delete cascade,
  "resourceId" text not null references "oauthResource" ("identifier") on delete cascade,
  "metadata" text,
  "createdAt" text
);

create table "oauthRefreshToken" (
  "id" text not null primary key,
  "token" text not null unique,
  "clientId" text not null references "oauthClient" ("clientId") on delete cascade,
  "sessionId" text references "session" ("id") on delete set null,
  "userId" text not null references "user" ("id") on delete cascade,
  "referenceId" text,
  "authorizationCodeId" text,
  "resources" text,
  "requestedUserInfoClaims" text,
  "expiresAt" text not null,
  "createdAt" text not null,
  "revoked" text,
  "rotatedAt" text,
  "rotationReplayResponse" text,
  "rotationReplayExpiresAt" text,
  "authTime" text,
  "confirmation" text,
  "scopes" text not null
);

create table "oauthAccessToken" (
  "id" text not null primary key,
  "token" text not null unique,
  "clientId" text not null references "oauthClient" ("clientId") on delete cascade,
  "sessionId" text references "session" ("id") on delete set null,
  "userId" text references "user" ("id") on delete cascade,
  "referenceId" text,
  "authorizationCodeId" text,
  "resources" text,
  "requestedUserInfoClaims" text,
  "refreshId" text references "oauthRefreshToken" ("id") on delete cascade,
  "expiresAt" text not null,
  "createdAt" text not null,
  "revoked" text,
  "confirmation" text,
  "scopes" text not null
);

create table "oauthConsent" (
  "id" text not null primary key,
  "clientId" text not null references "oauthClient" ("clientId") on delete cascade,
  "userId" text references "user" ("id") on delete cascade,
  "referenceId" text,
  "resources" text,
  "requestedUserInfoClaims" text,
  "scopes" text not null,
  "createdAt" text not null,
  "updatedAt" text not null
);

create table "oauthClientAssertion" (
  "id" text not null primary key,
  "expiresAt" text not null
);

create index "session_userId_idx" on "session" ("userId");
create index "account_userId_idx" on "account" ("userId");
create index "verification_identifier_idx" on "verification" ("identifier");
create index "oauthClient_userId_idx" on "oauthClient" ("userId");
create index "oauthClientResource_clientId_idx" on "oauthClientResource" ("clientId");
create index "oauthClientResource_resourceId_idx" on "oauthClientResource" ("resourceId");
create index "oauthRefreshToken_clientId_idx" on "oauthRefreshToken" ("clientId");
create index "oauthRefreshToken_sessionId_idx" on "oauthRefreshToken" ("sessionId");
create index "oauthRefreshToken_userId_idx" on "oauthRefreshToken" ("userId");
create index "oauthRefreshToken_authorizationCodeId_idx" on "oauthRefreshToken" ("authorizationCodeId");
create index "oauthAccessToken_clientId_idx" on "oauthAccessToken" ("clientId");
create index "oauthAccessToken_sessionId_idx" on "oauthAccessToken" ("sessionId");
create index "oauthAccessToken_userId_idx" on "oauthAccessToken" ("userId");
create index "oauthAccessToken_authorizationCodeId_idx" on "oauthAccessToken" ("authorizationCodeId");
create index "oauthAccessToken_refreshId_idx" on "oauthAccessToken" ("refreshId");
create index "oauthConsent_clientId_idx" on "oauthConsent" ("clientId");
create index "oauthConsent_userId_idx" on "oauthConsent" ("userId");
create unique index "oauthClientResource_clientId_resourceId_uidx" on "oauthClientResource" ("clientId", "resourceId");
create index "oauthRefreshToken_referenceId_idx" on "oauthRefreshToken" ("referenceId");
create index "oauthAccessToken_referenceId_idx" on "oauthAccessToken" ("referenceId");

-- One consent. An OAuth token's "referenceId" is its grant's id. Ended grants stay, as history.
create table "grants" (
  "id" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "kind" text not null,
  "name" text not null,
  "rules" text not null,
  -- A hash of the command line after `serve --`, or '' for a config file. Null until the next start.
  "commandLine" text,
  "clientId" text,
  "redirectUri" text,
  "audience" text,
  "codeHash" text unique,
  "redeemedAt" bigint,
  "tokenHash" text unique,
  "createdAt" bigint not null,
  "expiresAt" bigint,
  "endedAt" bigint,
  "endReason" text
);

create index "grants_clientId_idx" on "grants" ("clientId");
create unique index "grants_agent_name_idx" on "grants" ("name") where "kind" = 'agent';

-- A refresh that was answered. "answer" is sealed, and is cleared when the reuse window closes.
create table "rotations" (
  "refreshId" text not null primary key references "oauthRefreshToken" ("id") on delete cascade,
  "grantId" text not null references "grants" ("id") on delete cascade,
  "rotatedAt" bigint not null,
  "answer" text
);

create index "rotations_grantId_idx" on "rotations" ("grantId", "rotatedAt");

-- An authorization request that waits for its code or for consent. "code" is sealed.
create table "signIns" (
  "id" text not null primary key,
  "userId" text not null references "user" ("id") on delete cascade,
  "clientId" text not null references "oauthClient" ("clientId") on delete cascade,
  "request" text not null,
  "code" text not null,
  "triesLeft" bigint not null,
  "cookieHash" text,
  "keyHash" text,
  "expiresAt" bigint not null
);

create index "signIns_clientId_idx" on "signIns" ("clientId");

-- Each upstream's state, last known lists and exposed names.
create table "upstreams" (
  "commandLine" text not null,
  "name" text not null,
  "userId" text not null references "user" ("id") on delete cascade,
  "position" bigint not null,
  "state" text not null,
  "cause" text,
  "toolCount" bigint not null,
  "listing" text,
  "names" text,
  primary key ("commandLine", "name")
);

create table "settings" (
  "key" text not null primary key,
  "value" text not null
);

-- What one process tells the others. Rows last a day.
create table "events" (
  "id" bigint generated by default as identity primary key,
  "topic" text not null,
  "payload" text not null,
  "sender" text not null,
  "createdAt" bigint not null
);
