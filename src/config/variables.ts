// This module replaces the `${…}` references in a config's values.
import { basename, resolve, sep } from 'node:path';
import { ConfigFault, MissingSecret, UnsetVariable } from './faults.js';
import { type Environment, expandHome, homeDir } from './paths.js';
import { readSecretFile, SECRET_NAME, SECRET_NAME_RULE, type SecretValue } from './secret-references.js';
import type { NamedSecret } from './secrets.js';
import { isTable, type KeyPath } from './table.js';

export interface Variables {
  readonly env: Environment;
  readonly projectDir: string;
  /** This is unset while the data folder itself is being read. */
  readonly dataDir?: string;
  /** These are the defaults of VS Code's `inputs`, by id. */
  readonly inputDefaults?: ReadonlyMap<string, string>;
  /** This is called with each value that came from outside the text, since it may be a secret. */
  readonly onSubstitute?: (name: string, value: string) => void;
  /** This is unset where no secret can be used. */
  readonly findSecret?: (name: string, path: KeyPath) => SecretValue;
  /** This is called with the value of each `${secret:NAME}` and `${file:PATH}`. */
  readonly onSecret?: (secret: NamedSecret) => void;
  /** This is called with each file that an entry is about to read, so that it can be watched. */
  readonly onReadFile?: (path: string) => void;
}

// Other forms, such as the `${1}` or `${file%.md}` of a shell script, are left for the server to read.
const REFERENCE =
  /\$\$\{|\$\{(\/|(?:file|secret):(?:[A-Za-z]:[\\/]|(?=[\w./~\\$]))(?:[^{}:]|\{[^{}]*\})+|[A-Za-z_]\w*(?::[\w.][\w. -]*)?)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;

/** This takes the place of a secret that has not been read. */
export const STAND_IN = 'unread-secret';

/** The stand-in for a secret must be a URL where it starts the value of one of these keys. */
const URL_KEY = /(url|spec|notify|issuer)$/i;

/** Replaces each `${…}`, once: a value that was put in is never searched again. `$${` is a literal `${`. */
export function expandVariables(text: string, path: KeyPath, variables: Variables): string {
  return text.replace(REFERENCE, (_, name: string | undefined, fallback: string | undefined, at: number) => {
    if (name === undefined) return '${';
    if (/^(secret|file):/.test(name)) {
      const secret = readSecret(name, path, variables);
      if (secret.kind === 'unread')
        return at === 0 && URL_KEY.test(String(path.at(-1))) ? `https://${STAND_IN}.invalid` : STAND_IN;
      if (secret.kind === 'found' && (secret.value || fallback === undefined)) return secret.value;
      if (secret.kind === 'failed' || (secret.kind === 'unset' && fallback === undefined))
        throw new MissingSecret(path, secret.problem);
      return expandVariables(fallback ?? '', path, variables);
    }
    const value = findBuiltIn(name, variables) ?? findOutside(name, path, variables);
    if (fallback !== undefined) return value || expandVariables(fallback, path, variables);
    if (value !== undefined) return value;
    if (name === 'dataDir')
      throw new ConfigFault(path, '${dataDir} works only in a server; write the path out');
    throw new UnsetVariable(path, variableFor(name), `set it, or give a default as in \${${name}:-value}`);
  });
}

/** Gemini's files refer to a variable without braces. Only a whole value in capitals is taken for one. */
export function braceBareVariable(value: string): string {
  return value.replace(/^\$([A-Z_][A-Z\d_]*)$/, '${$1}');
}

/** In a header, the variable may follow a scheme, as in `Bearer $TOKEN`. */
export function braceLastWord(value: string): string {
  return value.replace(/\S+$/, braceBareVariable);
}

/** Returns variables that note each value which they put in, because any of those may be a secret. */
export function recordSubstitutions(variables: Variables) {
  const substituted: [name: string, value: string][] = [];
  const referenced: NamedSecret[] = [];
  const recording: Variables = {
    ...variables,
    onSubstitute: (...pair) => substituted.push(pair),
    onSecret: (secret) => {
      referenced.push(secret);
      variables.onSecret?.(secret);
    },
  };
  return { recording, substituted, referenced };
}

export function resolveInProject(path: string, { projectDir, env }: Variables): string {
  return resolve(projectDir, expandHome(path, env));
}

/** Expands each text in a value, however deep in its lists and objects. */
export function expandDeep(value: unknown, path: KeyPath, variables: Variables): unknown {
  if (Array.isArray(value)) return value.map((item, index) => expandDeep(item, [...path, index], variables));
  if (isTable(value))
    return new Map([...value].map(([key, item]) => [key, expandDeep(item, [...path, key], variables)]));
  return typeof value === 'string' ? expandVariables(value, path, variables) : value;
}

/** `publicUrl` and `public-url` both become `PUBLIC_URL`. */
export function toConstantCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
}

function readSecret(reference: string, path: KeyPath, variables: Variables): SecretValue {
  const id = reference.replace(/^\w+:/, '');
  const note = (name: string, secret: SecretValue): SecretValue => {
    if (secret.kind === 'found') variables.onSecret?.({ name, value: secret.value, isReferenced: true });
    return secret;
  };
  if (reference.startsWith('file:')) {
    const file = resolveInProject(expandVariables(id, path, variables), variables);
    variables.onReadFile?.(file);
    return note(basename(file), readSecretFile(file));
  }
  if (!SECRET_NAME.test(id))
    throw new ConfigFault(path, `\${${reference}} names no secret; ${SECRET_NAME_RULE}`);
  if (!variables.findSecret)
    throw new ConfigFault(path, 'is needed before any secret can be read; use ${file:PATH} or ${VARIABLE}');
  return note(id, variables.findSecret(id, path));
}

function findBuiltIn(name: string, variables: Variables): string | undefined {
  switch (name) {
    case 'dataDir':
      return variables.dataDir;
    case 'workspaceFolder':
    case 'workspaceRoot':
      return variables.projectDir;
    case 'workspaceFolderBasename':
      return basename(variables.projectDir);
    case 'userHome':
      return homeDir(variables.env);
    case 'pathSeparator':
    case '/':
      return sep;
    default:
      return undefined;
  }
}

function findOutside(name: string, path: KeyPath, variables: Variables): string | undefined {
  const [scope, id] = name.split(':');
  if (id !== undefined && scope !== 'env' && scope !== 'input')
    throw new ConfigFault(
      path,
      `only an editor can fill in \${${name}}; write the value, or use \${VARIABLE}`,
    );
  const variable = variableFor(name);
  const set = Object.hasOwn(variables.env, variable) ? variables.env[variable] : undefined;
  const value = scope === 'input' && id !== undefined ? set || variables.inputDefaults?.get(id) : set;
  if (value) variables.onSubstitute?.(variable, value);
  return value;
}

function variableFor(name: string): string {
  const [scope, id] = name.split(':');
  if (id === undefined) return name;
  return scope === 'input' ? `GATEHOUSE_INPUT_${toConstantCase(id)}` : id;
}
