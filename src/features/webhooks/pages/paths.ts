// These are the addresses of the Webhooks pages.

export const WEBHOOKS_PATH = '/dashboard/webhooks';
export const URLS_PATH = `${WEBHOOKS_PATH}/urls`;
export const EVENTS_PATH = `${WEBHOOKS_PATH}/events`;

export function linkToURL(channelID: string): string {
  return `${URLS_PATH}/${encodeURIComponent(channelID)}`;
}

export function linkToEvent(eventID: string): string {
  return `${EVENTS_PATH}/${encodeURIComponent(eventID)}`;
}
