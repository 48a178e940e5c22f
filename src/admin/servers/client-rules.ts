// A client that starts `gatehouse stdio` has its rules in its own file, so this module edits them when a server is renamed.
import { existsSync } from 'node:fs';
import { listUserFiles } from '../../config/clients/files.js';
import { rewriteAllowFlags } from '../../config/clients/switching.js';
import type { Config } from '../../config/config.js';
import { type ConfigDraft, createDraft } from '../../config/edit/draft.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { readText } from '../../config/file/text.js';
import { messageOf } from '../../platform/operator-error.js';
import { renameInRule } from './profile-rules.js';

/** Returns the files that it changed, and why it had to skip others. */
export async function renameInClients(
  config: Config,
  from: string,
  to: string,
): Promise<{ changed: string[]; problems: string[] }> {
  const { env, platform } = process;
  const edit = (draft: ConfigDraft) =>
    rewriteAllowFlags(draft, config.path, (rule) => renameInRule(rule, config, from, to), env);
  const changed: string[] = [];
  const problems: string[] = [];
  for (const file of listUserFiles(env, platform).filter(existsSync)) {
    try {
      // An edit locks the file, so it is tried on a copy first.
      const draft = createDraft(file, readText(file));
      if (edit(draft) === draft) continue;
      await editConfigFile(file, edit);
      changed.push(file);
    } catch (error) {
      problems.push(`${file} was skipped, so correct any --allow in it by hand: ${messageOf(error)}`);
    }
  }
  return { changed, problems };
}
