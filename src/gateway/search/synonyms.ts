// The words that a query may use in place of a tool's own.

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
  'webhook, hook, callback',
  'pipeline, workflow, ci, build',
  'vulnerability, vulnerable, cve, advisory',
  'reference, ref, branch',
  'documentation, docs',
  'permission, role',
  'quota, limit',
  'reaction, react, emoji',
  'verify, check, validate',
  'subscribe, subscription, watch',
  'buy, purchase, order',
  'customer, client',
  'meeting, appointment',
];

export const SELF = ['my', 'me', 'i', 'mine', 'myself'];

/** What people say, and what a tool would call it. A phrase of two words is replaced as a whole. */
const EVERYDAY: Readonly<Record<string, string>> = {
  'show, see, view, display, what, which, look up, tell': 'list, get',
  who: 'list, user, member, collaborator',
  'set up, open, write, publish, post, share, register, raise, submit, draft, paste, define, cut': 'create',
  'pull up, give me': 'get, list',
  'kick off, spin up': 'start, trigger, dispatch, create',
  'make, mark': 'update, set',
  invite: 'add',
  'save, store, put': 'create, update, add, set',
  'give, grant, let, allow': 'add, permission',
  'fix, rename, adjust, correct, switch, rotate, bump, close, reopen, resolve, archive, promote, move':
    'update',
  'clear, erase, drop, destroy, purge, wipe, get rid, take off, take down, take out, throw out, kick, kick out, revoke, cancel, withdraw':
    'delete, remove',
  'look for, locate, grep, look through': 'search',
  'turn on, switch on, activate': 'enable',
  'turn off, switch off, deactivate, pause': 'disable',
  'shut down, kill, halt, terminate': 'stop, cancel',
  'retry, again, redo': 'rerun, re, redeliver, resend',
  'answer, respond, reply': 'reply, comment',
  ask: 'request',
  attach: 'upload, add',
  ban: 'block',
  'difference, diff, differ, ahead, behind, versus, vs': 'compare',
  [SELF.join(', ')]: 'authenticated, current',
  'people, person, someone, somebody, colleague, teammate, everyone, everybody, employee, contractor, developer':
    'user, member, collaborator',
  'account, profile': 'user, member',
  belong: 'member',
  'bug, ticket, problem': 'issue',
  'spend, spent, cost, bill, pay, minutes': 'billing, usage',
  access: 'permission, collaborator',
  'say, said, discussion, feedback, reply': 'comment, message',
  'approve, sign off': 'review',
  'thumbs up, thumbs down, upvote, heart': 'reaction',
  'history, happened': 'event, timeline, log',
  'inbox, unread': 'notification, message',
  'move, hand over': 'transfer',
  'project, codebase': 'repository, repo',
  'tidy up, clean up': 'delete',
  mute: 'subscription',
  external: 'outside',
  'child, subtask': 'sub',
  'card, board': 'item, project',
  'leak, exposed': 'secret, alert',
  'warning, finding, vulnerable': 'alert',
  'left, remaining': 'limit',
  'logged in, signed in, whoami': 'authenticated, current',
  'license, licence': 'seat',
  'sync, refresh': 'update',
  'image, container': 'package',
};

/** Each word or phrase, with those that it may mean. */
export function listSynonyms(): [string, string[]][] {
  const split = (list: string): string[] => list.split(', ');
  return [...GROUPS.map((group) => [group, group] as const), ...Object.entries(EVERYDAY)].flatMap(
    ([said, meant]) => split(said).map((phrase): [string, string[]] => [phrase, split(meant)]),
  );
}
