// A client may use the URL of a metadata document as its id instead of registering. This module fetches, checks and
// stores those documents.
import { LRUCache } from 'lru-cache';
import { tryParseObject } from '../../mcp/raw-json.js';
import { createGuardedFetch, type Fetch } from '../../platform/guarded-fetch.js';
import { messageOf } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import type { Services } from '../services.js';
import {
  buildClientRow,
  type ClientDocuments,
  type ClientMetadata,
  findClient,
  pruneUnapprovedClients,
  wasEverApproved,
} from './clients.js';
import { OAuthError } from './errors.js';
import { findRedirectFault, isRegisteredRedirect } from './redirect-uris.js';
import { invalidMetadata, readClientMetadata } from './registration.js';
import { endSignIn, listSignIns } from './sign-ins.js';

type Context = Pick<Services, 'config' | 'site' | 'store' | 'clock' | 'output'>;

interface Attempt {
  readonly nextAt: number;
  /** A stranger may read this. */
  readonly fault?: string;
}

const MINUTE_MS = 60_000;
/** Sign-ins are rare, so a longer life would save little, and a withdrawn redirect URI would linger. */
const MAX_FRESH_MS = 10 * MINUTE_MS;
/** The wait is short, so that reloading the failure page helps. */
const RETRY_MS = 10_000;
/** All addresses share this limit. A client that was ever approved is exempt, so strangers cannot starve it. */
const FETCHES_PER_MINUTE = 60;

const GUARD = { trust: { origins: [], loopback: false }, maxBytes: 32 * 1024, timeoutMs: 5000 };

/**
 * Returns undefined if documents are turned off, or if the gateway has no https URL. Such a gateway often cannot
 * reach the internet, and clients do not fall back to registering when a fetch fails.
 */
export function createClientDocuments(
  services: Context,
  fetch: Fetch = createGuardedFetch({ ...GUARD, clock: services.clock }),
): ClientDocuments | undefined {
  const { config, site, store, clock, output } = services;
  if (!site.isSecure || !config.clientMetadataDocuments) return undefined;
  const attempts = new LRUCache<string, Attempt>({ max: 1000 });
  const running = new Map<string, Promise<Attempt>>();
  let budget = { endsAt: 0, left: 0 };

  function spendBudget(): boolean {
    if (budget.endsAt <= clock.monotonic())
      budget = { endsAt: clock.monotonic() + MINUTE_MS, left: FETCHES_PER_MINUTE };
    return budget.left-- > 0;
  }

  async function attempt(id: string, isSignedIn: boolean): Promise<Attempt> {
    if (!isSignedIn && !(await wasEverApproved(store.db, id)) && !spendBudget()) {
      return { nextAt: 0, fault: 'Too many documents were asked for in the last minute.' };
    }
    let fetched: Fetched;
    try {
      fetched = await fetchDocument(id, fetch);
    } catch (error) {
      output.warn(`the client metadata document ${quote(id, 200)} could not be used: ${messageOf(error)}`);
      // How a name resolved or a connection failed would tell a stranger about our network.
      const fault = error instanceof OAuthError ? error.message : "The gateway's log says why.";
      return { nextAt: clock.monotonic() + RETRY_MS, fault };
    }
    await saveCopy(services, id, fetched.metadata);
    return { nextAt: clock.monotonic() + fetched.freshMs };
  }

  function attemptOnce(id: string, isSignedIn: boolean): Promise<Attempt> {
    const started = running.get(id) ?? attempt(id, isSignedIn).finally(() => running.delete(id));
    running.set(id, started);
    return started;
  }

  return {
    async load(id, { checkRateLimit, isSignedIn }) {
      let client = await findClient(store.db, id);
      let last = attempts.get(id);
      if (!last || last.nextAt <= clock.monotonic() || (!client && !last.fault)) {
        checkRateLimit();
        last = await attemptOnce(id, isSignedIn);
        attempts.set(id, last);
        client = await findClient(store.db, id);
      }
      if (client) return client;
      throw new OAuthError(
        'invalid_client',
        `The app describes itself in a document at ${findDocumentHost(id)}, which this gateway could not use. ` +
          `${last.fault ?? ''} If that lasts, set "clientMetadataDocuments": false in the gateway's config and ` +
          'restart it. Then add the server to the app again, and the app registers itself instead.',
      );
    },
  };
}

interface Fetched {
  readonly metadata: ClientMetadata;
  readonly freshMs: number;
}

async function fetchDocument(id: string, fetch: Fetch): Promise<Fetched> {
  const response = await fetch(id, { headers: { accept: 'application/json' } });
  // Following a redirect would let any host with an open one lend its name to a stranger's document.
  if (response.status !== 200) {
    throw new OAuthError('invalid_client', `Its host answered HTTP ${response.status}.`);
  }
  const metadata = readClientDocument(id, await response.text());
  const cacheControl = response.headers.get('cache-control') ?? '';
  const seconds = /no-(store|cache)/i.test(cacheControl) ? 0 : /max-age=(\d+)/i.exec(cacheControl)?.[1];
  return { metadata, freshMs: Math.min(Math.max(Number(seconds ?? 0) * 1000, MINUTE_MS), MAX_FRESH_MS) };
}

async function saveCopy({ store: { db }, config, clock }: Context, id: string, metadata: ClientMetadata) {
  const now = clock.now();
  const keep = config.limits.unapprovedClients - 1;
  await pruneUnapprovedClients(db, { keep });
  const row = buildClientRow(id, metadata, now);
  const { name, redirectUris, grantTypes, updatedAt } = row;
  await db
    .insertInto('oauthClient')
    .values(row)
    .onConflict((conflict) =>
      conflict.column('clientId').doUpdateSet({ name, redirectUris, grantTypes, updatedAt }),
    )
    .execute();
  for (const { id: signInID, clientID, request } of await listSignIns(db, now)) {
    const isWithdrawn = clientID === id && !isRegisteredRedirect(request.redirectURI, metadata.redirectURIs);
    if (isWithdrawn) await endSignIn(db, signInID);
  }
}

const MAX_ID_LENGTH = 512;

/** Finds the host that publishes a client's document. A registered client has none, because its id is no URL. */
export function findDocumentHost(clientID: string): string | undefined {
  const url = clientID.length <= MAX_ID_LENGTH ? URL.parse(clientID) : null;
  if (url?.protocol !== 'https:' || url.pathname === '/' || clientID.includes('#')) return undefined;
  // An id has one spelling, with no user name or dot segment, so that it reads as what is fetched.
  return clientID === url.origin + url.pathname + url.search ? url.host : undefined;
}

/** Reads a metadata document as the registration of a public client. Throws an OAuthError. */
export function readClientDocument(clientID: string, text: string): ClientMetadata {
  const document = tryParseObject(text);
  if (!document) throw invalidMetadata('It is not a JSON object.');
  if (document.client_id !== clientID) throw invalidMetadata('Its client_id is not its own URL.');
  if (typeof document.client_name !== 'string') throw invalidMetadata('It has no client_name.');
  if ('client_secret' in document)
    throw invalidMetadata('It holds a client_secret, which anyone can read there.');

  // ChatGPT names private_key_jwt, lists none beside it, and uses what our metadata offers.
  const methods = [
    document.token_endpoint_auth_method ?? 'none',
    document.token_endpoint_auth_methods_supported,
  ];
  if (!methods.flat().includes('none'))
    throw invalidMetadata('It does not allow the token endpoint method "none".');

  // Refusing the whole document for one new URI would keep the old copy, and its withdrawn URIs, in force.
  const listed = document.redirect_uris;
  const usable = Array.isArray(listed)
    ? listed.filter((uri) => typeof uri === 'string' && !findRedirectFault(uri))
    : [];
  return readClientMetadata({
    ...document,
    token_endpoint_auth_method: 'none',
    redirect_uris: usable.length > 0 ? usable : listed,
  });
}
