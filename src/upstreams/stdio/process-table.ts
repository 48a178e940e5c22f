// The system's process table, read from /proc or from ps.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { codeOf } from '../../platform/operator-error.js';

export interface RunningProcess {
  readonly pid: number;
  readonly group: number;
  /** Its boot and start time, which tell it from a later process with its pid. Child records store this name. */
  readonly birth: string;
}

/** The system's processes, zombies left out. It throws where it cannot tell, so that none is taken for ended. */
export interface ProcessTable {
  /** Identifies the machine and container, since one pid is a different process in each. It is empty if unknown. */
  readonly pidNamespace: string;
  find(pid: number): RunningProcess | undefined;
  list(): RunningProcess[];
  /** Lists the sockets and the session that a child's descendants inherit, and no other process has. */
  listInheritedIDs(pid: number): string[];
}

/** Returns undefined on Windows, which ends a process's children with it. */
export function openProcessTable(platform = process.platform): ProcessTable | undefined {
  if (platform === 'win32') return undefined;
  return platform === 'linux' ? openProcFolder() : openPS();
}

function openProcFolder(): ProcessTable {
  const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  const readText = (path: string): string => unlessGone(() => readFileSync(path, 'latin1'));

  function find(pid: number): RunningProcess | undefined {
    const stat = readText(`/proc/${pid}/stat`);
    // The fields follow the program's name, which may hold anything.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || fields[0] === 'Z') return undefined;
    return { pid, group: Number(fields[2]), birth: `${boot} ${fields[19]}` };
  }

  return {
    pidNamespace: hash('sha256', `${boot} ${unlessGone(() => readlinkSync('/proc/self/ns/pid'))}`).slice(
      0,
      12,
    ),
    find,
    list: () => readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && find(Number(name))) || []),
    listInheritedIDs(pid) {
      const streams = [0, 1, 2].map((fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
      // Most kernels number each new session for the scheduler, and never use a number twice.
      const [session = ''] = readText(`/proc/${pid}/autogroup`).split(' ');
      return [...streams, session]
        .filter((mark) => /^(socket:|\/autogroup-)/.test(mark))
        .map((mark) => `${boot} ${mark}`);
    },
  };
}

/** Another user's process, which we could not signal either, counts as gone. */
function unlessGone(read: () => string): string {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return '';
    throw error;
  }
}

function openPS(): ProcessTable {
  function ask(...selection: string[]): RunningProcess[] {
    const columns = ['pid', 'pgid', 'stat', 'lstart'].flatMap((name) => ['-o', `${name}=`]);
    const env = { LC_ALL: 'C', TZ: 'UTC' };
    const text = execFileSync('/bin/ps', [...selection, ...columns], {
      env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
    return text.split('\n').flatMap((line) => {
      const [pid, group, state, ...date] = line.trim().split(/\s+/);
      return state && state[0] !== 'Z'
        ? { pid: Number(pid), group: Number(group), birth: date.join(' ') }
        : [];
    });
  }
  return {
    pidNamespace: '',
    // ps fails when it finds nobody, so it is asked about us too.
    find: (pid) => ask('-p', `${pid},${process.pid}`).find((found) => found.pid === pid),
    list: () => ask('-A'),
    listInheritedIDs: () => [],
  };
}
