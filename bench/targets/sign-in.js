import { hash, randomBytes } from 'node:crypto';

/** Gets an OAuth access token as a client and a browser would, for a grant of one server's tools. */
export async function signIn({ origin, read }, server) {
  const redirect_uri = 'http://127.0.0.1/callback';
  const post = (path, body, headers) =>
    fetch(new URL(path, origin), {
      method: 'POST',
      redirect: 'manual',
      headers: { origin, ...headers },
      body,
    });

  const metadata = {
    client_name: 'bench',
    redirect_uris: [redirect_uri],
    token_endpoint_auth_method: 'none',
  };
  const { client_id } = await (await post('/oauth2/register', JSON.stringify(metadata))).json();
  const code_verifier = randomBytes(32).toString('base64url');
  const challenge = {
    code_challenge: hash('sha256', code_verifier, 'base64url'),
    code_challenge_method: 'S256',
  };
  const asked = await post(
    '/oauth2/authorize',
    new URLSearchParams({ response_type: 'code', client_id, ...challenge }),
  );
  const entered = await post(
    asked.headers.get('location'),
    new URLSearchParams({ code: await read(/^approval code (\S+)/) }),
  );
  const approved = await post(
    entered.headers.get('location'),
    new URLSearchParams({ [`server:${server}`]: `${server}:all`, decision: 'approve' }),
    { cookie: entered.headers.get('set-cookie').split(';')[0] },
  );
  const code = new URL(approved.headers.get('location')).searchParams.get('code');
  const tokens = await post(
    '/oauth2/token',
    new URLSearchParams({ grant_type: 'authorization_code', client_id, code, code_verifier }),
  );
  return (await tokens.json()).access_token;
}

/** Follows a link from `gatehouse login`, and gives the headers that a browser would then send. */
export async function signInOwner(link) {
  const { origin, pathname, host } = new URL(link);
  const body = new URLSearchParams({ link });
  const response = await fetch(origin + pathname, {
    method: 'POST',
    redirect: 'manual',
    headers: { origin },
    body,
  });
  if (response.status >= 400) throw new Error(`The login link was answered with ${response.status}`);
  const pairs = response.headers.getSetCookie().map((line) => line.split(';')[0]);
  const key = /data-owner-key="([^"]+)"/.exec(await response.text())?.[1] ?? '';
  return { host, key, cookie: pairs.filter((pair) => !pair.endsWith('=')).join('; ') };
}
