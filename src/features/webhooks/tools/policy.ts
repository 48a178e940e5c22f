import type { URLChanges, WebhookURL } from '../model.js';

interface PolicyArguments {
  readonly retry_until_2xx?: boolean | undefined;
  readonly order_by?: string | undefined;
}

export function readPolicy({ retry_until_2xx: retries, order_by: orderBy }: PolicyArguments): URLChanges {
  return {
    policy: retries === undefined ? undefined : retries ? 'retry_until_2xx' : 'any_answer',
    orderBy: orderBy === '' ? null : orderBy,
  };
}

export function showPolicy({ policy, orderBy }: WebhookURL): {
  retry_until_2xx: boolean;
  order_by: string | null;
} {
  return { retry_until_2xx: policy === 'retry_until_2xx', order_by: orderBy };
}
