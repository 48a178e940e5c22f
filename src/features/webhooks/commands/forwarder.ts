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

/** It delivers only to the ports on its own command line, whatever the gateway says. */
export class Forwarder {
  readonly #id = createID(16);
  readonly #options: ForwardSettings;
  readonly #say: (line: string) => void;
  readonly #deliverers = new Map<number, LocalDeliverer>();
  /** The last line printed about each port's URL. The gateway is not asked again to create a URL that has one. */
  readonly #statusLines = new Map<number, string>();
  readonly #unreachable = new Set<number>();
  #socket: GatewaySocket | undefined;

  constructor(options: ForwardSettings, clock: Clock, say: (line: string) => void) {
    this.#options = options;
    this.#say = say;
    for (const port of options.ports) {
      const target = () => ({ port, path: options.path });
      const onPosted = (delivery: Delivery, outcome: Outcome) => this.#sayOutcome(port, delivery, outcome);
      this.#deliverers.set(port, new LocalDeliverer({ clock, target, onPosted }));
    }
  }

  attach(socket: GatewaySocket, onEnd: () => void): GatewaySocketListener {
    this.#socket = socket;
    const ports = [...this.#deliverers].map(([port, { lastTry }]) => ({
      port,
      lastTry,
      create: this.#statusLines.has(port) ? undefined : this.#options.settings,
    }));
    const self = { id: this.#id, host: hostname(), pid: process.pid };
    socket.send(JSON.stringify({ type: 'hello', version: WIRE_VERSION, ...self, ports }));
    return {
      onText: (text) => void this.#serve(socket, readGatewayMessage(tryParseObject(text))),
      onEnd: () => {
        this.#socket = undefined;
        onEnd();
      },
    };
  }

  /** Asks the gateway to hang up once it has stored the deliveries in progress. False while offline. */
  leave(): boolean {
    this.#socket?.send('{"type":"leave"}');
    return this.#socket !== undefined;
  }

  abort(): void {
    for (const deliverer of this.#deliverers.values()) deliverer.abort();
  }

  async #serve(socket: GatewaySocket, message: GatewayMessage | undefined): Promise<void> {
    if (message?.type === 'refusal') return socket.drop(new FatalError(message.message));
    const deliverer = message && this.#deliverers.get(message.port);
    if (!deliverer) {
      const fault = 'the gateway asked for something that this command does not do';
      return socket.drop(new FatalError(`${fault}. Use the same release for both.`));
    }

    const { port } = message;
    if (message.type === 'attached') {
      const note = message.otherHolder
        ? `standing by, because ${message.otherHolder} delivers its events`
        : message.policy === 'retry_until_2xx' && 'retrying until a 2xx';
      this.#sayStatus(port, `forwarding ${message.url} to port ${port}${note ? ` (${note})` : ''}`);
    } else if (message.type === 'no-url') {
      this.#sayStatus(
        port,
        `the URL of port ${port} has been deleted. Restart this command to make a new one`,
      );
    } else if (message.type === 'deliver') {
      const outcome = await deliverer.deliver(message.delivery);
      const encoded = outcome.kind === 'answered' ? encodeBody(outcome) : outcome;
      socket.send(JSON.stringify({ type: 'outcome', ask: message.ask, outcome: encoded }));
    } else {
      const isSo = await (message.type === 'has-ended'
        ? deliverer.hasEnded(message.pid)
        : deliverer.isListening());
      socket.send(JSON.stringify({ type: 'verdict', ask: message.ask, isSo }));
    }
  }

  #sayStatus(port: number, text: string): void {
    if (this.#statusLines.get(port) !== text) this.#say(`gatehouse: ${text}`);
    this.#statusLines.set(port, text);
  }

  /** The query is left out, because it may hold a secret. A closed port is reported once, and not at each attempt. */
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
