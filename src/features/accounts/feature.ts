// Linked accounts let each user sign in to a remote server as themselves. The feature consists of its pages.

import type { Feature } from '../feature.js';
import { addAccountsRoutes } from './pages/routes.js';

export function startAccounts(): Feature {
  return { pages: { addRoutes: addAccountsRoutes } };
}
