// This module reads the `profiles` section. Rules stay text here, since splitting one needs the names of tunnels too.
import { isOpencodeFile } from './clients/entry-formats.js';
import type { Config, ProfileConfig } from './config.js';
import { ConfigFault } from './faults.js';
import { isTOML } from './file/config-file.js';
import { isClientFile } from './paths.js';
import { PROFILE, profile, profileName } from './schema/profiles.js';
import { table, validate } from './schema/values.js';
import { readPolicy } from './servers/policy.js';
import { isTable, type Table } from './table.js';
import type { Variables } from './variables.js';

/** A faulty profile is left out, and spares the rest. */
export function readProfiles(
  root: Table,
  configPath: string,
  variables: Variables,
): Pick<Config, 'profiles' | 'profileFaults'> {
  const profiles = new Map<string, ProfileConfig>();
  const profileFaults: string[] = [];
  for (const [name, value] of listWrittenProfiles(root, configPath)) {
    try {
      profiles.set(name, readProfile(name, value, variables));
    } catch (error) {
      if (!(error instanceof ConfigFault)) throw error;
      profileFaults.push(`${configPath}: ${error.message}. Until then, the profile covers nothing`);
    }
  }
  return { profiles, profileFaults };
}

/** Codex and Zed have `profiles` of their own. In a file that may be theirs, only one with a key of ours is read. */
export function listWrittenProfiles(root: Table, configPath: string): [string, unknown][] {
  const section = root.get('profiles') ?? new Map();
  const isShared =
    isClientFile(configPath) ||
    isTOML(configPath) ||
    isOpencodeFile(configPath, root) ||
    root.has('context_servers');
  if (!isShared) return [...validate(table, section, ['profiles'])].filter(([name]) => name !== '//');
  return [...(isTable(section) ? section : [])].filter(
    ([, value]) => isTable(value) && Object.keys(PROFILE).some((key) => value.has(key)),
  );
}

function readProfile(name: string, value: unknown, variables: Variables): ProfileConfig {
  const path = ['profiles', name];
  validate(profileName, name, path);
  const { allow = [], ask = [], policy = [] } = validate(profile, value, path);
  for (const [index, { tool }] of policy.entries()) {
    if (!/^(\*|@writes|.+\/.+)$/.test(tool))
      throw new ConfigFault([...path, 'policy', index, 'tool'], 'needs its server; write "SERVER/GLOB"');
  }
  // Only a server's list says which tools a role has, so an ask rule for one may restrict any.
  const globs = ask.map((rule) => (rule.includes(':') ? '*' : rule));
  return { allow, ask, policy: readPolicy({ policy, ask: globs, overrides: new Map() }, path, variables) };
}
