// The load on a gateway: every connection has a grant of its own, so nothing is gained by remembering the last token.
import { signIn } from '../targets/sign-in.js';
import { connectClient, ERAS } from './client.js';
import { CONNECTIONS } from './rounds.js';

export async function signInEach(target) {
  const tokens = [];
  while (tokens.length < CONNECTIONS) tokens.push(await signIn(target, 'echo'));
  return tokens;
}

/** Gives one case for each era. Without `tokens`, it signs in first. */
export async function prepareCases(label, target, { tokens, path } = {}) {
  tokens ??= await signInEach(target);
  const connectEach = (era) =>
    Promise.all(tokens.map((token) => connectClient(target, { era, token, path })));
  return Promise.all(ERAS.map(async (era) => ({ label, era, target, clients: await connectEach(era) })));
}

export const listClients = (cases) => cases.flatMap(({ clients }) => clients);
