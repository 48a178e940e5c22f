// These routes show the Account page, and add and remove device keys.
import type { Context } from 'hono';
import { addDevice, listUserDevices, removeDevice } from '../../../admin/devices.js';
import { listPasskeys } from '../../../auth/login/passkeys.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import passkeysScript from '../../browser/passkeys.ts?inline';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type Notice, redirectWithNotice, toAlert } from '../../notice.js';
import { ADMINS_AND_MEMBERS, EVERYONE, type Router } from '../../router.js';
import { AccountPage } from './page.js';

const PATH = '/dashboard/account';

export function addAccountRoutes(router: Router, context: PageContext): void {
  const { site, clock } = context.services;

  async function show(
    c: Context<AppEnv>,
    session: SessionUser,
    refusal?: { form: URLSearchParams; notice: Notice },
  ) {
    const passkeys = await listPasskeys(context.services, session.userID);
    const devices = await listUserDevices(context.services, session.userID);
    const cards = await Promise.all(
      context.features.map((feature) => feature.accountCard?.(context.services, session.user)),
    );
    return renderDashboard(
      c,
      context,
      {
        session,
        section: PATH,
        title: 'Account',
        script: passkeysScript,
        notice: refusal?.notice,
        status: refusal && 400,
      },
      <AccountPage
        site={site}
        origin={site.originFor(c.req.header('host'))}
        user={session.user}
        featureCards={cards}
        passkeys={passkeys}
        devices={devices}
        refused={refusal?.form}
        now={clock.now()}
      />,
    );
  }

  router.get(
    { path: PATH, access: EVERYONE, nav: { label: 'Account', group: 'Settings', position: 80 } },
    async (c, session) => show(c, session),
  );

  router.post({ path: `${PATH}/devices`, access: ADMINS_AND_MEMBERS }, async (c, { session, form }) => {
    const read = (field: string): string => (form.get(field) ?? '').trim();
    const device = {
      userId: session.userID,
      name: read('name'),
      credentialId: read('credentialId'),
      publicKey: read('publicKey'),
    };
    try {
      await addDevice(context.services, device);
    } catch (error) {
      return show(c, session, { form, notice: toAlert('No key was added', error) });
    }
    return redirectWithNotice(c, context, PATH, {
      role: 'status',
      text: `The device key “${device.name}” was added.`,
    });
  });

  router.post({ path: `${PATH}/devices/:id/remove`, access: ADMINS_AND_MEMBERS }, async (c, { session }) => {
    return (await removeDevice(context.services, session.userID, c.req.param('id')))
      ? redirectWithNotice(c, context, PATH, { role: 'status', text: 'The device key was removed.' })
      : redirectWithNotice(c, context, PATH, { role: 'alert', text: 'That device key was already gone.' });
  });
}
