/** Words that stand for each other in the tools of any service. */
const GROUPS = [
  'create, add, make, new',
  'delete, remove',
  'update, edit, change, modify, set',
  'get, fetch, read, retrieve, download',
  'search, find, query',
  'cancel, stop, abort',
  'start, run, launch, trigger, dispatch',
  'copy, duplicate, clone, fork',
  'label, tag',
  'site, website',
  'view, visit',
  'folder, directory, dir',
  'image, picture, photo',
  'email, mail',
  'config, configuration, setting',
  'latest, newest, recent, last',
  'organization, organisation, org',
  'repository, repo',
  'database, db',
  'environment, env',
  'application, app',
  'statistics, stats, metrics',
  'information, info, detail',
];

export const SELF = ['my', 'me', 'i', 'mine', 'myself'];

/** What people say, and what a tool would call it. A phrase of two words is replaced as a whole. */
const EVERYDAY: Readonly<Record<string, string>> = {
  'show, see, view, display, what, which, look up, tell': 'list, get',
  who: 'list, user, member, collaborator',
  'set up, open, write, publish, post, share, register': 'create',
  'kick off, spin up': 'start, trigger, dispatch, create',
  'make, mark': 'update, set',
  invite: 'add',
  'save, store, put': 'create, update, add, set',
  'give, grant, let, allow': 'add, permission',
  'fix, rename, adjust, correct': 'update',
  'clear, erase, drop, destroy, purge, wipe, get rid, take off, kick': 'delete, remove',
  'look for, locate': 'search',
  'turn on, switch on, activate': 'enable',
  'turn off, switch off, deactivate': 'disable',
  'shut down, kill, halt, terminate': 'stop, cancel',
  'retry, again, redo': 'rerun, re, redeliver, resend',
  'answer, respond': 'reply',
  ask: 'request',
  attach: 'upload, add',
  ban: 'block',
  'difference, diff': 'compare',
  [SELF.join(', ')]: 'authenticated, current',
  'people, person, someone, somebody, colleague, teammate': 'user, member, collaborator',
  'account, profile': 'user, member',
  belong: 'member',
  'bug, ticket': 'issue',
  'spend, cost': 'billing, usage',
  access: 'permission',
  say: 'comment, message',
};

/** Each word or phrase, with those that it may mean. */
export function listSynonyms(): [string, string[]][] {
  const split = (list: string): string[] => list.split(', ');
  return [...GROUPS.map((group) => [group, group] as const), ...Object.entries(EVERYDAY)].flatMap(
    ([said, meant]) => split(said).map((phrase): [string, string[]] => [phrase, split(meant)]),
  );
}
