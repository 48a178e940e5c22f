// What the installers of npx and uvx packages have in common.
import { isAbsolute, resolve } from 'node:path';
import type { Launch } from '../plan.js';

/** It installs the package that a command line names into a folder, and finds the program there. */
export interface Installer {
  /** The launcher's own arguments, which tell one install from another. */
  readonly request: readonly string[];
  /** The arguments that are meant for the program. */
  readonly args: readonly string[];
  /** The local files among the launcher's own arguments. */
  readonly paths: readonly string[];
  /** What else the install and the program read outside the folder. It never depends on what a package wrote. */
  readonly read: readonly string[];
  /** What the program may write. No install ever sees this, since the server could leave its secrets there. */
  readonly write: readonly string[];
  /** The folder with the installed programs. */
  readonly binFolder: string;
  /** `run` runs a command in a sandbox, and resolves to its output. */
  install(run: (command: InstallCommand) => Promise<string>): Promise<unknown>;
  /** Returns the name of the program to run. */
  findProgram(): Promise<string>;
}

export interface InstallCommand extends Omit<Launch, 'cwd'> {
  /** The URLs of the registries. A command without them has no network, and no access to the folder. */
  readonly registries?: readonly string[];
  readonly read?: readonly string[];
}

type Option = readonly [name: string, value?: string];

/** Splits a launcher's own options from the command that follows them. `valued` matches those that take a value. */
export function splitOptions({ args, cwd }: Launch, valued: RegExp) {
  // An install runs in another folder.
  const anchor = (word: string): string => (/^\.\.?(\/|$)/.test(word) ? resolve(cwd, word) : word);
  const rest = [...args];
  const options: Option[] = [];
  while (rest[0]?.startsWith('-')) {
    const [name = '', inline] = (rest.shift() as string).split(/=(.*)/s);
    if (name === '--') break;
    const value = inline ?? (valued.test(name) ? rest.shift() : undefined);
    options.push(value === undefined ? [name] : [name, anchor(value)]);
  }
  const command = anchor(rest.shift() ?? '');
  return {
    command,
    args: rest,
    paths: [...options.flat(), command].filter((word): word is string => isAbsolute(word ?? '')),
    valuesOf: (names: RegExp) => options.flatMap(([name, value = '']) => (names.test(name) ? [value] : [])),
    allBut: (names: RegExp) =>
      options
        .filter(([name]) => !names.test(name))
        .flat()
        .map((word = '') => dropCredentials(word)),
  };
}

/** A package's install scripts would see a user name and password in a URL. */
export function dropCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/g, '$1');
}
