// The part of `gatehouse forward` that takes deliveries from the gateway and reports their outcomes.
import { hostname } from 'node:os';
import { FatalError } from '../../../client/errors.js';
import type { GatewaySocket, GatewaySocketListener } from '../../../client/socket.js';
import { tryParseObject } from '../../../mcp/raw-json.js';
import type { Clock } from '../../../platform/clock.js';
import { createID } from '../../../platform/secrets.js';
import type { Delivery, Outcome } from '../forwarding/delivery.js';
import { LocalDeliverer } from '../forwarding/local-deliverer.js';
import { encodeBody, type GatewayMessage, readGatewayMessage, WIRE_VERSION } from '../forwarding/wire.js';
import type { ForwardSettings } from './options.js';

/** The command's end of the wire. It reaches only the ports of its own command line, whatever the gateway says. */
export class Forwarder {
  readonly #id = createID(16);
  readonly #wanted: ForwardSettings;
  readonly #say: (line: string) => void;
  readonly #couriers = new Map<number, LocalDeliverer>();
  /** What was last said of each port's URL. A port that has an entry is not asked to be created again. */
  readonly #standings = new Map<number, string>();
  readonly #unreachable = new Set<number>();
  #line: GatewaySocket | undefined;

  constructor(wanted: ForwardSettings, clock: Clock, say: (line: string) => void) {
    this.#wanted = wanted;
    this.#say = say;
    for (const port of wanted.ports) {
      const target = () => ({ port, path: wanted.path });
      const onPosted = (delivery: Delivery, outcome: Outcome) => this.#sayOutcome(port, delivery, outcome);
      this.#couriers.set(port, new LocalDeliverer({ clock, target, onPosted }));
    }
  }

  attach(line: GatewaySocket, onEnd: () => void): GatewaySocketListener {
    this.#line = line;
    const ports = [...this.#couriers].map(([port, { lastTry }]) => ({
      port,
      lastTry,
      create: this.#standings.has(port) ? undefined : this.#wanted.settings,
    }));
    const self = { id: this.#id, host: hostname(), pid: process.pid };
    line.send(JSON.stringify({ type: 'hello', version: WIRE_VERSION, ...self, ports }));
    return {
      onText: (text) => void this.#serve(line, readGatewayMessage(tryParseObject(text))),
      onEnd: () => {
        this.#line = undefined;
        onEnd();
      },
    };
  }

  /** Asks the gateway to hang up once it has stored the deliveries in progress. False while offline. */
  leave(): boolean {
    this.#line?.send('{"type":"leave"}');
    return this.#line !== undefined;
  }

  abort(): void {
    for (const courier of this.#couriers.values()) courier.abort();
  }

  async #serve(line: GatewaySocket, message: GatewayMessage | undefined): Promise<void> {
    if (message?.type === 'refusal') return line.drop(new FatalError(message.message));
    const courier = message && this.#couriers.get(message.port);
    if (!courier) {
      const fault = 'the gateway asked for something that this command does not do';
      return line.drop(new FatalError(`${fault}. Use the same release for both.`));
    }

    const { port } = message;
    if (message.type === 'attached') {
      const standing = message.otherHolder
        ? `standing by, because ${message.otherHolder} delivers its events`
        : message.policy === 'retry_until_2xx' && 'retrying until a 2xx';
      this.#sayStanding(port, `forwarding ${message.url} to port ${port}${standing ? ` (${standing})` : ''}`);
    } else if (message.type === 'no-url') {
      this.#sayStanding(
        port,
        `the URL of port ${port} has been deleted. Restart this command to make a new one`,
      );
    } else if (message.type === 'deliver') {
      const outcome = await courier.deliver(message.delivery);
      const fit = outcome.kind === 'answered' ? encodeBody(outcome) : outcome;
      line.send(JSON.stringify({ type: 'outcome', ask: message.ask, outcome: fit }));
    } else {
      const isSo = await (message.type === 'has-ended'
        ? courier.hasEnded(message.pid)
        : courier.isListening());
      line.send(JSON.stringify({ type: 'verdict', ask: message.ask, isSo }));
    }
  }

  #sayStanding(port: number, text: string): void {
    if (this.#standings.get(port) !== text) this.#say(`gatehouse: ${text}`);
    this.#standings.set(port, text);
  }

  /** Without the query, which may hold a secret. A closed port is said once, and not at each try. */
  #sayOutcome(port: number, { method, path, eventID }: Delivery, outcome: Outcome): void {
    if (outcome.kind === 'unreachable') {
      if (!this.#unreachable.has(port)) this.#say(`gatehouse: ${outcome.error}, so its events wait`);
      this.#unreachable.add(port);
      return;
    }
    this.#unreachable.delete(port);
    const request = `${method} ${path.replace(/\?.*/s, '').slice(0, 128)}`;
    const [status, why] =
      outcome.kind === 'answered' ? [outcome.status, ''] : ['failed', `: ${outcome.error}`];
    this.#say(`${request} ${status} ${outcome.latencyMs}ms port=${port} event=${eventID}${why}`);
  }
}
