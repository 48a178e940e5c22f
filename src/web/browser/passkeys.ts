// This script signs in with a passkey, or adds one. It fetches a challenge, has the browser answer it, and posts the
// answer as an ordinary form.
import { browserSupportsWebAuthn, startAuthentication, startRegistration } from '@simplewebauthn/browser';
import { createElement, findAll, readFields, requireElement } from './dom.js';
import { PASSKEY_SIGN_IN_PATH } from './shared.js';

type Fields = Record<string, string>;
type Ceremony<Options> = (challenge: { optionsJSON: Options }) => Promise<unknown>;

const ADVICE: Readonly<Record<string, string>> = {
  NotAllowedError: 'No passkey was used: it was cancelled, or it timed out. Try again.',
  InvalidStateError: 'This device already has a passkey for this gateway.',
  SecurityError: 'This browser allows no passkey at this address.',
  TypeError: 'The gateway could not be reached. Try again.',
};

const signInButton = document.querySelector<HTMLElement>('#use-passkey');
signInButton?.addEventListener('click', () => {
  void runCeremony(PASSKEY_SIGN_IN_PATH, { next: signInButton.dataset.next ?? '' }, startAuthentication);
});

const addForm = document.querySelector<HTMLFormElement>('#add-passkey');
addForm?.addEventListener('submit', (event) => {
  event.preventDefault();
  void runCeremony(addForm.action, readFields(addForm), startRegistration);
});

for (const part of findAll('.passkey')) part.hidden = false;

async function runCeremony<Options>(
  action: string,
  fields: Fields,
  ceremony: Ceremony<Options>,
): Promise<void> {
  const problem = requireElement('#passkey-problem');
  problem.textContent = '';
  try {
    if (!browserSupportsWebAuthn()) throw new Error('This browser cannot use passkeys.');
    const { options, ticket } = await fetchChallenge<Options>(action, fields);
    const credential = JSON.stringify(await ceremony({ optionsJSON: options }));
    post(action, { ...fields, ticket, credential });
  } catch (error) {
    const { name, message } = error as Error;
    problem.textContent = ADVICE[name] ?? message;
  }
}

async function fetchChallenge<Options>(
  action: string,
  fields: Fields,
): Promise<{ options: Options; ticket: string }> {
  const reply = await fetch(`${action}/challenge`, { method: 'POST', body: new URLSearchParams(fields) });
  if (reply.status === 429)
    throw new Error('There have been too many tries from this address. Try again in a minute.');
  if (!reply.ok) throw new Error('The gateway refused. Reload this page, sign in if it asks, and try again.');
  return reply.json();
}

function post(action: string, fields: Fields): void {
  const form = createElement('form', { method: 'post', action, hidden: true });
  for (const [name, value] of Object.entries(fields)) form.append(createElement('input', { name, value }));
  document.body.appendChild(form).submit();
}
