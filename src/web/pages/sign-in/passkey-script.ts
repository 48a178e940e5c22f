// This is the script for passkeys.
import { SIGN_IN_PATH } from '../../../auth/login/links.js';

export const PASSKEY_SIGN_IN_PATH = `${SIGN_IN_PATH}/passkey`;

/** Fetches a challenge, has the browser answer it, and posts the answer as an ordinary form. */
export const PASSKEY_SCRIPT = `
const toBytes = (text) => Uint8Array.from(atob(text.replaceAll('-', '+').replaceAll('_', '/')), (char) => char.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
const problem = document.querySelector('#passkey-problem');
const ADVICE = {
  NotAllowedError: 'No passkey was used: it was cancelled, or it timed out. Try again.',
  InvalidStateError: 'This device already has a passkey for this gateway.',
  SecurityError: 'This browser allows no passkey at this address.',
  TypeError: 'The gateway could not be reached. Try again.',
};

async function answerChallenge(action, fields, step) {
  if (!window.PublicKeyCredential) throw new Error('This browser cannot use passkeys.');
  const reply = await fetch(action + '/challenge', { method: 'POST', body: new URLSearchParams(fields) });
  if (reply.status === 429) throw new Error('There have been too many tries from this address. Try again in a minute.');
  if (!reply.ok) throw new Error('The gateway refused. Reload this page, sign in if it asks, and try again.');
  const { options, ticket } = await reply.json();
  options.challenge = toBytes(options.challenge);
  for (const item of [options.user ?? [], options.excludeCredentials ?? []].flat()) item.id = toBytes(item.id);
  const made = await navigator.credentials[step]({ publicKey: options });
  const response = { transports: made.response.getTransports?.() };
  for (const name of ['clientDataJSON', 'attestationObject', 'authenticatorData', 'signature', 'userHandle']) {
    if (made.response[name]) response[name] = toText(made.response[name]);
  }
  const credential = { id: made.id, rawId: made.id, type: made.type, response, clientExtensionResults: {} };
  return { ...fields, ticket, credential: JSON.stringify(credential) };
}

async function runCeremony(action, fields, step) {
  problem.textContent = '';
  try {
    const answer = await answerChallenge(action, fields, step);
    const form = Object.assign(document.createElement('form'), { method: 'post', action, hidden: true });
    for (const [name, value] of Object.entries(answer)) form.append(Object.assign(document.createElement('input'), { name, value }));
    document.body.appendChild(form).submit();
  } catch (error) {
    problem.textContent = ADVICE[error.name] ?? error.message;
  }
}

const use = document.querySelector('#use-passkey');
use?.addEventListener('click', () => runCeremony('${PASSKEY_SIGN_IN_PATH}', { next: use.dataset.next }, 'get'));
const add = document.querySelector('#add-passkey');
add?.addEventListener('submit', (event) => {
  event.preventDefault();
  runCeremony(add.action, Object.fromEntries(new FormData(add)), 'create');
});
for (const part of document.querySelectorAll('.passkey')) part.hidden = false;
`;
