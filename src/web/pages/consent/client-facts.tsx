// This component says which app asks for access, and how much of that is only its own claim.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { findWebHost } from '../../../access/grants/grant.js';
import { findDocumentHost } from '../../../auth/oauth/client-documents.js';
import type { SignIn } from '../../../auth/oauth/sign-ins.js';
import { abridge } from '../../components/abridge.js';

/** The name is only the client's claim. The address that the browser returns to is a fact. */
export function ClientFacts({
  signIn,
  actsAs,
}: {
  signIn: SignIn;
  actsAs?: string | undefined;
}): JSX.Element {
  const host = findWebHost(signIn.request.redirectURI);
  const { path } = signIn.request;
  const publisher = findDocumentHost(signIn.clientID);
  return (
    <dl>
      <dt>Calls itself</dt>
      <dd>
        <bdi>“{abridge(signIn.clientName, 64)}”</bdi>
        <small>Any app can claim that.</small>
      </dd>
      {publisher && (
        <>
          <dt>Described by</dt>
          <dd>
            {publisher}
            <small>This site publishes that name. It does not prove who is asking.</small>
          </dd>
        </>
      )}
      <dt>Returns to</dt>
      <dd>
        {host ?? 'an app on this device'}
        <small>{host ? 'This site receives the access.' : 'Gatehouse cannot tell which one.'}</small>
      </dd>
      {path && (
        <>
          <dt>Connects to</dt>
          <dd>
            <bdi>/mcp/{abridge(path, 64)}</bdi>
            <small>Its access works at this URL only.</small>
          </dd>
        </>
      )}
      {actsAs && (
        <>
          <dt>Acts as</dt>
          <dd>
            <bdi>{actsAs}</bdi>
            <small>Its calls are made and recorded in this name.</small>
          </dd>
        </>
      )}
    </dl>
  );
}
