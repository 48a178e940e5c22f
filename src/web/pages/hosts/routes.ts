// These routes allow or dismiss a host that a server's sandbox has refused, and remove one that was allowed.
import { viaDashboard } from '../../../admin/context.js';
import { allowHost, dismissHost, removeHost } from '../../../admin/servers/hosts.js';
import type { PageContext } from '../../context.js';
import { type Notice, redirectWithNotice, toAlert } from '../../notice.js';
import { Problem } from '../../problem.js';
import { ADMINS, type Router } from '../../router.js';
import { linkToServer } from '../servers/list-page.js';
import { WAITING_PATH } from '../waiting/page.js';
import { HOSTS_PATH } from './host-list.js';

export function addHostRoutes(router: Router, context: PageContext): void {
  function addDecision(verb: string, done: string, decide: typeof allowHost): void {
    router.post({ path: `${HOSTS_PATH}/${verb}`, access: ADMINS }, async (c, { session, form }) => {
      const entry = context.catalog.findServer(form.get('server') ?? '')?.running?.config;
      if (!entry)
        throw new Problem(
          404,
          'That server is not running',
          'It may have been renamed, disabled or removed.',
        );
      const destination = form.get('destination') ?? '';
      const notice = await decide(viaDashboard(context.services, session), entry, destination).then(
        (): Notice => ({ role: 'status', text: `${done} ${destination} for ${entry.name}.` }),
        (error) => toAlert('Nothing was changed', error),
      );
      const page = form.get('page') === 'waiting' ? WAITING_PATH : linkToServer(entry.name);
      return redirectWithNotice(c, context, page, notice);
    });
  }

  addDecision('allow', 'Allowed', allowHost);
  addDecision('dismiss', 'Dismissed', dismissHost);
  addDecision('remove', 'Removed', removeHost);
}
