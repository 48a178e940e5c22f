// These routes show the Account page, and add and remove device keys.
import type { Context, Hono } from 'hono';
import { listPasskeys } from '../../../auth/login/passkeys.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { findLink } from '../../../features/sso/accounts.js';
import { addDevice, listDevices, removeDevice } from '../../../gateway/approvals/devices.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type Notice, redirectWithNotice, toAlert } from '../../notice.js';
import { readSessionForm, requireSession } from '../../session.js';
import { PASSKEY_SCRIPT } from '../sign-in/passkey-script.js';
import { AccountPage } from './page.js';

const PATH = '/dashboard/account';

export function addAccountRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { config, site, store, clock } = context.services;

  async function show(
    c: Context<AppEnv>,
    visitor: SessionUser,
    refusal?: { form: URLSearchParams; notice: Notice },
  ) {
    const passkeys = await listPasskeys(store.db, visitor.userID);
    const devices = await listDevices(store.db, visitor.userID);
    const sso = config.sso && {
      provider: config.sso.name,
      link: await findLink(store.db, config.sso, visitor.userID),
    };
    return renderDashboard(
      c,
      context,
      {
        visitor,
        section: 'account',
        title: 'Account',
        script: PASSKEY_SCRIPT,
        notice: refusal?.notice,
        status: refusal && 400,
      },
      <AccountPage
        site={site}
        user={visitor.user}
        sso={sso}
        passkeys={passkeys}
        devices={devices}
        refused={refusal?.form}
        now={clock.now()}
      />,
    );
  }

  app.get(PATH, async (c) => show(c, await requireSession(c, context)));

  app.post(`${PATH}/devices`, async (c) => {
    const { visitor, form } = await readSessionForm(c, context);
    const read = (field: string): string => (form.get(field) ?? '').trim();
    const device = {
      userId: visitor.userID,
      name: read('name'),
      credentialId: read('credentialId'),
      publicKey: read('publicKey'),
    };
    try {
      await addDevice(store.db, device, clock.now());
    } catch (error) {
      return show(c, visitor, { form, notice: toAlert('No key was added', error) });
    }
    return redirectWithNotice(c, context, PATH, {
      role: 'status',
      text: `The device key “${device.name}” was added.`,
    });
  });

  app.post(`${PATH}/devices/:id/remove`, async (c) => {
    const { visitor } = await readSessionForm(c, context);
    return (await removeDevice(store.db, visitor.userID, c.req.param('id'), clock.now()))
      ? redirectWithNotice(c, context, PATH, { role: 'status', text: 'The device key was removed.' })
      : redirectWithNotice(c, context, PATH, { role: 'alert', text: 'That device key was already gone.' });
  });
}
