// The records of running children, from which a new gateway ends those that a killed one left behind.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Clock, sleep } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { openProcessTable, type ProcessTable, type RunningProcess } from './process-table.js';

interface OrphanContext {
  readonly dataDir: string;
  readonly clock: Clock;
  readonly output: Output;
  /** Chooses how processes are looked up. */
  readonly platform?: NodeJS.Platform;
}

interface ChildRecord {
  readonly server: string;
  readonly gateway: RunningProcess;
  readonly child: RunningProcess;
  /** The child's `listInheritedIDs`. Records on disk have it under this name. */
  readonly heirlooms: readonly string[];
}

const RECORD_NAME = /^child-(\d+)-\d+(?:-(\w+))?\.json$/;
/** Nobody can tell whether a gateway in another pid namespace lives, so its records are removed only by age. */
const FOREIGN_MS = 30 * 86_400_000;
const GRACE_MS = 2000;
const POLL_MS = 25;

/** Notes a child in the data folder, in case we are killed. Returns the function that removes the note. */
export function recordChild(server: string, pid: number, context: OrphanContext): () => void {
  let path: string | undefined;
  try {
    const table = openProcessTable(context.platform);
    const child = table?.find(pid);
    if (table && child) {
      const record = {
        server,
        gateway: table.find(process.pid),
        child,
        heirlooms: table.listInheritedIDs(pid),
      };
      path = join(
        context.dataDir,
        `child-${process.pid}-${pid}${table.pidNamespace && `-${table.pidNamespace}`}.json`,
      );
      writeFileSync(path, JSON.stringify(record), { mode: 0o600 });
    }
  } catch (error) {
    context.output.warn(
      `server "${server}" could not be noted in the data folder (${messageOf(error)}). ` +
        `If the gateway is killed, end process ${pid} by hand.`,
    );
  }
  return () => void (path && forget(path));
}

/** Ends the process groups that killed gateways left behind. They may hold a port or a file that a new child needs. */
export async function endOrphans(context: OrphanContext): Promise<void> {
  const { dataDir, clock, output, platform } = context;
  try {
    const names = existsSync(dataDir) ? readdirSync(dataDir).filter((name) => RECORD_NAME.test(name)) : [];
    const table = names.length > 0 && openProcessTable(platform);
    if (!table) return;
    const abandoned = new Map<string, ChildRecord | undefined>();
    for (const name of names) {
      const path = join(dataDir, name);
      const [, pid, pidNamespace = table.pidNamespace] = RECORD_NAME.exec(name) ?? [];
      // Replicas in other containers, or on other machines, may share the folder.
      if (pidNamespace !== table.pidNamespace) {
        const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
        if (writtenAt < clock.now() - FOREIGN_MS) forget(path);
        continue;
      }
      const record = readRecord(path);
      const owner = table.find(Number(pid));
      // A record that cannot be read may be one that its gateway is writing.
      if (!owner || (record && owner.birth !== record.gateway.birth)) abandoned.set(name, record);
    }
    await endGroups(
      [...abandoned.values()].flatMap((record) => record ?? []),
      table,
      context,
    );
    for (const name of abandoned.keys()) forget(join(dataDir, name));
  } catch (error) {
    output.warn(`could not look for servers that a killed gateway left running: ${messageOf(error)}`);
  }
}

async function endGroups(records: ChildRecord[], table: ProcessTable, context: OrphanContext): Promise<void> {
  const { clock, output } = context;
  if (records.length === 0) return;
  let running = table.list();
  const membersOf = ({ child }: ChildRecord): RunningProcess[] =>
    running.filter(({ group }) => group === child.pid);
  let left = records.filter((record) => membersOf(record).some((member) => isOurs(member, record, table)));
  for (const { server, child } of left)
    output.warn(
      `ending server ${quote(server)} (process group ${child.pid}), which a killed gateway left running`,
    );

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    for (const { child } of left) signalGroup(child.pid, signal);
    for (const deadline = clock.now() + GRACE_MS; left.length > 0 && clock.now() < deadline; ) {
      await sleep(clock, POLL_MS);
      running = table.list();
      // A group's number is not given out again while it has a member, so one that never emptied is still ours.
      left = left.filter((record) => membersOf(record).length > 0);
    }
  }
  for (const { child } of left) output.warn(`process group ${child.pid} could not be ended; end it by hand`);
}

/** A wrapper such as npx may have gone and left the server, so the child itself is not the only proof. */
function isOurs(member: RunningProcess, { child, heirlooms }: ChildRecord, table: ProcessTable): boolean {
  if (member.pid === child.pid) return member.birth === child.birth;
  return table.listInheritedIDs(member.pid).some((mark) => heirlooms.includes(mark));
}

export function signalGroup(group: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

function readRecord(path: string): ChildRecord | undefined {
  try {
    const record: ChildRecord = JSON.parse(readFileSync(path, 'utf8'));
    // To kill(), groups 0 and 1 mean our own and everyone's.
    const isSound = record.child.pid > 1 && record.gateway.birth && Array.isArray(record.heirlooms);
    return isSound && typeof record.server === 'string' ? record : undefined;
  } catch {
    return undefined;
  }
}

function forget(path: string): void {
  try {
    rmSync(path, { force: true });
  } catch {
    // A stale record does no harm, and the next start tries again.
  }
}
