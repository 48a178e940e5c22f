// What to tell the owner of an atc daemon whose protocol is older or newer than ours.
import { PROTOCOL_VERSION } from './handshake.js';

/** It names a release, because the latest atc speaks a protocol that this server type does not. */
export const OLDER_DAEMON_ADVICE = `Run atc 2.12.0, or another release with protocol ${PROTOCOL_VERSION}`;

/** The tools of `atc mcp` have their own prefix, and the roles keep existing grants working. */
const OWN_SERVER_ENTRY = JSON.stringify({
  command: 'atc',
  args: ['mcp'],
  prefix: '',
  roles: {
    message: ['atc_message_send', 'atc_session_update', 'atc_session_mark_read'],
    spawn: ['atc_session_spawn', 'atc_terminal_type', 'atc_terminal_choose'],
    kill: ['atc_session_stop', 'atc_session_forget'],
  },
});

export const NEWER_DAEMON_ADVICE =
  `"type": "atc" serves protocols up to ${PROTOCOL_VERSION}. For a newer one, replace the entry with ${OWN_SERVER_ENTRY}. ` +
  'Write its "hide", "only", "ask" and "policy" again, with the new tool names. ' +
  "The new entry gives up principals: every caller then reaches every session and target, as the daemon's owner.";
