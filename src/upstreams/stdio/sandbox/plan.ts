// A plan says what one sandboxed process runs and may reach. A backend enforces it on one operating system.
import type { ChildProcess } from 'node:child_process';

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  /** This is the whole environment. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
}

export interface SandboxPlan extends Launch {
  /** This tells one server's drafts from another's, and stays the same when the server is renamed. */
  readonly name: string;
  /** A strict sandbox has only the files of `read` and `write`. The default one has all but the hidden ones. */
  readonly isStrict: boolean;
  /** Paths are absolute, and may lead through links. Where two contain a file, the nearer one decides. */
  readonly read: readonly string[];
  readonly write: readonly string[];
  /**
   * These may be created and replaced, although the rest of their folder is out of reach. For a folder that is
   * listed here, the server gets an empty one of its own.
   */
  readonly files: readonly string[];
  /** These cannot be changed, whatever contains them. They grant nothing. */
  readonly readOnly: readonly string[];
  /** Lists what cannot be read or written, except for the grants inside it. The list grows when the config does. */
  listHidden(): readonly string[];
  /** Without the host's network, a process has a loopback interface of its own and nothing else. */
  readonly hasNetwork: boolean;
  /** Gives the process Node's IPC channel, on descriptor 3. */
  readonly hasIPC?: boolean;
  /** The one port that a process may reach on a loopback interface that it shares with the host. */
  readonly proxyPort?: number;
}

export interface SandboxBackend {
  /** Whether a server that asks for no sandbox gets the default one. */
  readonly isDefault: boolean;
  /** Whether a process without the network is on the host's loopback interface, and not on its own. */
  readonly sharesLoopback?: boolean;
  spawn(plan: SandboxPlan): ServerProcess;
}

/** A server's process, in a sandbox or not. It leads a process group, and its standard streams are pipes. */
export interface ServerProcess {
  readonly child: ChildProcess;
  /** Resolves once the sandbox no longer needs the gateway in order to start the command. */
  readonly launched?: Promise<unknown>;
  /** Signals the server and what it has started. Returns false if nothing is left of them. */
  signal(signal: NodeJS.Signals): boolean;
}
