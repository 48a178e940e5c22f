// The errors that a webhook tool returns to its caller.

/** A request that cannot be met. Its message is for the caller, and never repeats a secret. */
export class ToolFault extends Error {
  readonly code: 'bad_args' | 'not_found' | 'refused';

  constructor(code: ToolFault['code'], message: string) {
    super(message);
    this.code = code;
  }
}

export function unknownChannel(): ToolFault {
  return new ToolFault('not_found', 'Channel not found. list_webhook_urls gives the channel_id of each URL.');
}

export function unknownEvent(): ToolFault {
  return new ToolFault(
    'not_found',
    'Event not found. list_events gives the event_id of those that are kept.',
  );
}
