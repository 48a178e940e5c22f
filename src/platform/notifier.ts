// The notifier posts short notices to the config's "notify" URL.
import type { Clock } from './clock.js';
import { ConnectFailed } from './connect-errors.js';
import { withHTTPClient } from './http-client.js';
import type { Output } from './output.js';
import { toBasicAuthorization } from './proxy.js';
import { printable } from './text.js';

export interface Notice {
  /** Our own word for what happened, such as `ask`. Each has a rate limit of its own. */
  readonly event: string;
  /** One sentence. It may hold names that others chose, and never a call's arguments. */
  readonly title: string;
  /** One of our own pages. */
  readonly link: string;
}

export type Notify = (notice: Notice) => void;

const TIMEOUT_MS = 10_000;
const WINDOW_MS = 60_000;
const NOTICES_PER_WINDOW = 10;
const TITLE_LENGTH = 240;

/** Posts each notice to the config's `notify` URL, once and in the background. A failure is only warned of. */
export function createNotifier(
  { notify: url }: { readonly notify: string | undefined },
  clock: Clock,
  output: Output,
): Notify {
  if (url === undefined) return () => {};
  const sentAt = new Map<string, number[]>();
  let warnedAt = -Infinity;

  function warn(problem: string): void {
    if (clock.monotonic() - warnedAt < WINDOW_MS) return;
    warnedAt = clock.monotonic();
    output.warn(`a notice did not reach the "notify" URL: ${problem}`);
  }

  return (notice) => {
    const recent = (sentAt.get(notice.event) ?? []).filter((at) => at > clock.monotonic() - WINDOW_MS);
    if (recent.length >= NOTICES_PER_WINDOW)
      return warn(`more than ${NOTICES_PER_WINDOW} of its kind came within a minute`);
    sentAt.set(notice.event, [...recent, clock.monotonic()]);
    const abort = new AbortController();
    const timer = clock.after(TIMEOUT_MS, () => abort.abort());
    void post(url, notice, abort.signal)
      .then(
        (status) => status >= 300 && warn(`it answered HTTP ${status}`),
        (error) => warn(abort.signal.aborted ? 'it did not answer in time' : explainFailure(error)),
      )
      .finally(timer.stop);
  };
}

async function post(address: string, notice: Notice, signal: AbortSignal): Promise<number> {
  const url = new URL(address);
  const title = toInertText(notice.title);
  const link = new URL(notice.link).href;
  const request = {
    method: 'POST',
    path: url.pathname + url.search,
    headers: {
      'content-type': 'application/json',
      authorization: toBasicAuthorization(url),
      // With these, ntfy shows the body's `text` and not the whole JSON. No header holds anyone else's words.
      'x-template': 'yes',
      'x-title': 'Gatehouse',
      'x-message': '{{.text}}',
      'x-click': link,
    },
    // Slack shows `text`, and is told neither to format it nor to fetch the link.
    body: JSON.stringify({
      event: notice.event,
      title,
      link,
      text: `${title}\n${link}`,
      mrkdwn: false,
      unfurl_links: false,
      // Discord shows `content`, in which underscores are markup, and fetches no link that is in angle brackets.
      content: `${title.replaceAll('_', '\\_')}\n<${link}>`,
      allowed_mentions: { parse: [] },
    }),
  };
  return (await withHTTPClient(url.origin, { signal }, (client) => client.send(request))).statusCode;
}

/** Any other error's message may quote the URL, which is a credential. */
function explainFailure(error: unknown): string {
  return `the connection failed${error instanceof ConnectFailed ? ` (${error.message})` : ''}`;
}

/** Keeps what no chat app takes for markup or a mention. Apps also link a bare domain, so its dots go too. */
function toInertText(text: string): string {
  return printable(printable(text.replace(/\s+/g, ' ')).slice(0, TITLE_LENGTH))
    .replace(/[^\p{L}\p{M}\p{N} "'(),.:;?_-]|:(?! )/gu, ' ')
    .replace(/\.(?=[\p{L}\p{M}\p{N}_-])/gu, '·')
    .replace(/ +/g, ' ')
    .trim();
}
