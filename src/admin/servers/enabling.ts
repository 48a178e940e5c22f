// This module switches a server off and on in the config. A disabled server keeps its rules, pins and sign-ins.
import { recordEvent } from '../../audit/entries.js';
import type { Config } from '../../config/config.js';
import { type ConfigDraft, removeEntry, requireSource, setEntryKey } from '../../config/edit/draft.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import type { ServerSource } from '../../config/servers/sources.js';
import { findValue } from '../../config/table.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { listServes } from '../../store/presence.js';
import type { AdminContext } from '../context.js';

/** A running gateway takes the change up as it does any save. */
export async function setServerEnabled(
  { store, clock, actor, config }: AdminContext & { readonly config: Pick<Config, 'path' | 'dataDir'> },
  name: string,
  isEnabled: boolean,
): Promise<void> {
  if ((await listServes(store, config.dataDir)).length > 1) {
    throw new OperatorError(
      `each replica reads its own config, so this would change only one. Set "disabled" of ${quote(name)} in the config that you deploy.`,
    );
  }
  await editConfigFile(config.path, (draft) => switchEntry(draft, requireSource(draft, name), isEnabled));
  await recordEvent(store.db, clock.now(), {
    kind: 'config',
    outcome: isEnabled ? 'enabled' : 'disabled',
    server: name,
    userId: actor.userID,
    detail: `from the ${actor.via}`,
  });
}

function switchEntry(draft: ConfigDraft, source: ServerSource, isEnabled: boolean): ConfigDraft {
  const { name, path, value, excludedBy } = source;
  if (isEnabled && excludedBy)
    throw new OperatorError(`${quote(name)} is switched off by "${excludedBy}". Change that by hand.`);
  // Codex and opencode call the switch "enabled", and their file may be the config.
  const hasEnabled = findValue(value, ['enabled']) !== undefined;
  const rest =
    findValue(value, ['disabled']) === undefined ? draft : removeEntry(draft, [...path, 'disabled']);
  if (hasEnabled) return setEntryKey(rest, path, 'enabled', isEnabled);
  return isEnabled ? rest : setEntryKey(rest, path, 'disabled', true);
}
