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
  /** The connection's number. A newer connection has a higher one. */
  readonly serial: number;
  readonly isOpen: boolean;
  readonly status: UpstreamStatus;
  /** This is left out if it has not changed since the last report. */
  readonly listing?: Listing | undefined;
  /** It was the replica that went, so the service is about to dial another. */
  readonly isMoving?: boolean;
}

export interface Placement extends ConnectionReport {
  readonly replica: string;
}

interface DisconnectRequest {
  readonly name: string;
  readonly serial: number;
  readonly code: CloseCode;
  readonly cause: string;
}

/** This replica's side of one tunnel. */
interface TunnelObserver {
  /** Returns undefined unless this replica has a connection. */
  report(): ConnectionReport | undefined;
  onReport(report: ConnectionReport): void;
  onDisconnectRequest(request: DisconnectRequest): void;
}

type Message =
  | { readonly type: 'report'; readonly report: ConnectionReport }
  /** This lists all of the sender's connections. It asks for the same in return where it may have missed that. */
  | { readonly type: 'holdings'; readonly reports: readonly ConnectionReport[]; readonly asksBack: boolean }
  | ({ readonly type: 'dismiss' } & DisconnectRequest);

const FIRST_REPORTS_MS = 2000;
const OWNER_GONE = 'the replica that held its connection has gone, and it has not connected to another yet';

/** It goes by the replicas' own reports, and stores nothing. */
export class TunnelDirectory {
  readonly #replicas: Replicas;
  readonly #mailbox: Mailbox<Message>;
  readonly #observers = new Map<string, TunnelObserver>();
  /** By name, then replica. A report may come before this replica has heard of its tunnel. */
  readonly #placements = new Map<string, Map<string, Placement>>();
  readonly #stops: (() => void)[];
  #onHeard: ((replica: string) => void) | undefined;

  constructor(replicas: Replicas) {
    this.#replicas = replicas;
    this.#mailbox = new Mailbox(replicas, 'board');
    this.#stops = [
      this.#mailbox.receive((message, from) => this.#receive(message, from)),
      replicas.watch((replica, isPresent) =>
        isPresent ? this.#sendReports(replica, true) : this.#forget(replica),
      ),
    ];
  }

  /** Resolves once the others have said what they hold, so that this replica never starts by calling it offline. */
  async load(clock: Clock): Promise<void> {
    const silent = new Set(this.#replicas.list());
    this.#mailbox.broadcast({ type: 'holdings', reports: [], asksBack: true });
    if (silent.size === 0) return;
    const heard = new Promise<void>((resolve) => {
      this.#onHeard = (replica) => silent.delete(replica) && silent.size === 0 && resolve();
    });
    await within(clock, FIRST_REPORTS_MS, heard);
  }

  /** Returns the way to stop. */
  observe(name: string, observer: TunnelObserver): () => void {
    this.#observers.set(name, observer);
    return () => void (this.#observers.get(name) === observer && this.#observers.delete(name));
  }

  /** Finds the newest open connection among the other replicas. */
  findPlacement(name: string, createdAt: number | undefined): Placement | undefined {
    return [...(this.#placements.get(name)?.values() ?? [])]
      .filter((placement) => placement.createdAt === createdAt)
      .sort((a, b) => b.serial - a.serial)[0];
  }

  publish(report: ConnectionReport): void {
    this.#mailbox.broadcast({ type: 'report', report });
  }

  requestDisconnect({ replica, name, serial }: Placement, code: CloseCode, cause: string): void {
    void this.#mailbox.send(replica, { type: 'dismiss', name, serial, code, cause });
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #receive(message: Message, from: string): void {
    if (message.type === 'dismiss') this.#observers.get(message.name)?.onDisconnectRequest(message);
    // Nothing would ever withdraw the report of a replica that has already been reported gone.
    else if (!this.#replicas.list().includes(from)) return;
    else if (message.type === 'report') this.#record(from, message.report);
    else {
      for (const report of message.reports) this.#record(from, report);
      if (message.asksBack) this.#sendReports(from, false);
      const held = new Set(message.reports.map(({ name }) => name));
      this.#forget(from, held);
    }
  }

  #sendReports(replica: string, asksBack: boolean): void {
    const reports = [...this.#observers.values()].flatMap((observer) => observer.report() ?? []);
    void this.#mailbox.send(replica, { type: 'holdings', reports, asksBack });
  }

  #record(replica: string, report: ConnectionReport): void {
    const { name, serial } = report;
    const placements = this.#placements.get(name) ?? new Map<string, Placement>();
    const before = placements.get(replica);
    const listing = report.listing ?? (before?.serial === serial ? before.listing : undefined);
    if (report.isOpen) placements.set(replica, { ...report, replica, listing });
    else placements.delete(replica);
    if (placements.size > 0) this.#placements.set(name, placements);
    else this.#placements.delete(name);
    this.#observers.get(name)?.onReport(report);
  }

  #forget(replica: string, kept?: ReadonlySet<string>): void {
    this.#onHeard?.(replica);
    const status = { state: 'offline', cause: OWNER_GONE } as const;
    for (const [name, placements] of [...this.#placements]) {
      const placement = placements.get(replica);
      if (placement && !kept?.has(name))
        this.#record(replica, { ...placement, isOpen: false, isMoving: true, status });
    }
  }
}
