// This check reports the definitions that wait to be accepted.
import { SERVER_DEFAULTS } from '../../../config/servers/defaults.js';
import { describeChanges, showName } from '../../../gateway/pins/change-messages.js';
import type { PinChange } from '../../../gateway/pins/pin-changes.js';
import { findTreatment } from '../../../gateway/pins/pins.js';
import type { ExaminedServer } from '../catalog.js';
import { type Finding, note, warning } from '../findings.js';

/** `recorded` adds what grants' own connections have listed. */
export function checkPins(servers: readonly ExaminedServer[], recorded: readonly PinChange[]): Finding[] {
  return servers.flatMap(({ record: { name }, entry, pins, unaccepted }) => {
    const waiting = recorded.filter(({ server }) => server === name);
    const names = [
      ...new Set([...unaccepted, ...waiting.filter(({ grantID }) => grantID).map(({ tool }) => tool)]),
    ].filter((tool) => !waiting.some((change) => change.tool === tool && change.isRejected));
    if (names.length === 0) return [];
    const { pin: mode } = entry !== undefined && 'pin' in entry ? entry : SERVER_DEFAULTS;
    const isHeld = mode !== 'warn' && names.some((tool) => findTreatment(mode, pins, tool) === 'held');
    const isUnseen = unaccepted.some((tool) => !waiting.some((change) => change.tool === tool));
    const fix =
      `${isUnseen ? 'Start the gateway, which records the change. Then read' : 'Read'} "gatehouse pins list", ` +
      `and run "gatehouse pins accept ${name}" if you trust it.`;
    const message = describeChanges(name, names, mode, pins);
    const finding = isHeld
      ? warning(`tools:${name}:held`, message, fix)
      : note(`tools:${name}:changed`, message, fix);
    return [{ ...finding, names: names.map((tool) => showName({ tool })) }];
  });
}
