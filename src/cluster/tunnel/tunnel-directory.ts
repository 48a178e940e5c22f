// The directory knows which replica owns each tunnelled service's connection.
import type { CloseCode } from '../../features/tunnel/close-codes.js';
import { type Clock, within } from '../../platform/clock.js';
import type { Listing, UpstreamStatus } from '../../upstreams/upstream.js';
import { Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';

/** What a replica says of a connection that it holds, or has just lost. */
export interface ConnectionReport {
  readonly name: string;
  readonly createdAt: number | undefined;
  /** The connection's number. A newer one has a higher. */
  readonly serial: number;
  readonly isOpen: boolean;
  readonly status: UpstreamStatus;
  /** Left out if it is as last reported. */
  readonly listing?: Listing | undefined;
  /** It was the replica that went, so the service is about to dial another. */
  readonly isMoving?: boolean;
}

export interface Placement extends ConnectionReport {
  readonly replica: string;
}

export interface DisconnectRequest {
  readonly name: string;
  readonly serial: number;
  readonly code: CloseCode;
  readonly cause: string;
}

/** This replica's side of one tunnel. */
export interface TunnelObserver {
  /** Undefined unless it holds a connection. */
  report(): ConnectionReport | undefined;
  onReport(report: ConnectionReport): void;
  onDismissal(dismissal: DisconnectRequest): void;
}

type Message =
  | { readonly type: 'report'; readonly report: ConnectionReport }
  /** All that the sender holds. It asks for the same in return where it may have missed that. */
  | { readonly type: 'holdings'; readonly reports: readonly ConnectionReport[]; readonly asksBack: boolean }
  | ({ readonly type: 'dismiss' } & DisconnectRequest);

const FIRST_REPORTS_MS = 2000;
const HOLDER_GONE = 'the replica that held its connection has gone, and it has not dialled another yet';

/** Which replica holds which service's connection, by their own reports. Nothing of it is stored. */
export class TunnelDirectory {
  readonly #replicas: Replicas;
  readonly #mailbox: Mailbox<Message>;
  readonly #members = new Map<string, TunnelObserver>();
  /** By name, then replica. A report may come before this replica has heard of its tunnel. */
  readonly #holdings = new Map<string, Map<string, Placement>>();
  readonly #stops: (() => void)[];
  #onHeard: ((replica: string) => void) | undefined;

  constructor(replicas: Replicas) {
    this.#replicas = replicas;
    this.#mailbox = new Mailbox(replicas, 'board');
    this.#stops = [
      this.#mailbox.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) => (isPresent ? this.#tell(replica, true) : this.#forget(replica))),
    ];
  }

  /** Resolves once the others have said what they hold, so that this replica never starts by calling it offline. */
  async greet(clock: Clock): Promise<void> {
    const silent = new Set(this.#replicas.list());
    this.#mailbox.broadcast({ type: 'holdings', reports: [], asksBack: true });
    if (silent.size === 0) return;
    const heard = new Promise<void>((resolve) => {
      this.#onHeard = (replica) => silent.delete(replica) && silent.size === 0 && resolve();
    });
    await within(clock, FIRST_REPORTS_MS, heard);
  }

  /** Returns the way to leave. */
  join(name: string, member: TunnelObserver): () => void {
    this.#members.set(name, member);
    return () => void (this.#members.get(name) === member && this.#members.delete(name));
  }

  /** The newest open connection of the other replicas. */
  findPlacement(name: string, createdAt: number | undefined): Placement | undefined {
    return [...(this.#holdings.get(name)?.values() ?? [])]
      .filter((holding) => holding.createdAt === createdAt)
      .sort((a, b) => b.serial - a.serial)[0];
  }

  post(report: ConnectionReport): void {
    this.#mailbox.broadcast({ type: 'report', report });
  }

  dismiss({ replica, name, serial }: Placement, code: CloseCode, cause: string): void {
    void this.#mailbox.send(replica, { type: 'dismiss', name, serial, code, cause });
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #receive(message: Message, from: string): void {
    if (message.type === 'dismiss') this.#members.get(message.name)?.onDismissal(message);
    // Nothing would ever withdraw the report of a replica whose going has been told already.
    else if (!this.#replicas.list().includes(from)) return;
    else if (message.type === 'report') this.#note(from, message.report);
    else {
      for (const report of message.reports) this.#note(from, report);
      if (message.asksBack) this.#tell(from, false);
      const held = new Set(message.reports.map(({ name }) => name));
      this.#forget(from, held);
    }
  }

  #tell(replica: string, asksBack: boolean): void {
    const reports = [...this.#members.values()].flatMap((member) => member.report() ?? []);
    void this.#mailbox.send(replica, { type: 'holdings', reports, asksBack });
  }

  #note(replica: string, report: ConnectionReport): void {
    const { name, serial } = report;
    const holdings = this.#holdings.get(name) ?? new Map<string, Placement>();
    const before = holdings.get(replica);
    const listing = report.listing ?? (before?.serial === serial ? before.listing : undefined);
    if (report.isOpen) holdings.set(replica, { ...report, replica, listing });
    else holdings.delete(replica);
    if (holdings.size > 0) this.#holdings.set(name, holdings);
    else this.#holdings.delete(name);
    this.#members.get(name)?.onReport(report);
  }

  #forget(replica: string, kept?: ReadonlySet<string>): void {
    this.#onHeard?.(replica);
    const status = { state: 'offline', cause: HOLDER_GONE } as const;
    for (const [name, holdings] of [...this.#holdings]) {
      const holding = holdings.get(replica);
      if (holding && !kept?.has(name))
        this.#note(replica, { ...holding, isOpen: false, isMoving: true, status });
    }
  }
}
