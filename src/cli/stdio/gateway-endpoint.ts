// This module is the bridge's HTTP client for one gateway.
import { type Agent, type IncomingMessage, request } from 'node:http';
import { codeOf } from '../../platform/operator-error.js';

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** `unsent` has certainly not run, and `dropped` may have. */
type SendResult = IncomingMessage | 'unsent' | 'dropped';

/**
 * One gateway's MCP route, and the legacy session that it has given us. It uses node:http, because a client
 * waits for this command at every start, and loading undici would delay it.
 */
export class GatewayEndpoint {
  readonly #address: Address;
  readonly #token: string;
  readonly #agent: Agent;
  #session: string | undefined;

  constructor(address: Address, token: string, agent: Agent) {
    this.#address = address;
    this.#token = token;
    this.#agent = agent;
  }

  /**
   * Posts a message as it is or, without one, opens the legacy stream. Resolves at the response's headers.
   * No header mirrors the body: the gateway then goes by the body, and builds those that an upstream needs.
   */
  send(message?: string): Promise<SendResult> {
    const headers = {
      // The Host guard always allows this name, and may not allow the address that the gateway is bound to.
      host: 'localhost',
      authorization: `Bearer ${this.#token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...(this.#session !== undefined && { 'mcp-session-id': this.#session }),
    };
    const method = message === undefined ? 'GET' : 'POST';
    return new Promise((resolve) => {
      request({ ...this.#address, path: '/mcp', method, headers, agent: this.#agent })
        .on('error', (error) => resolve(codeOf(error) === 'ECONNREFUSED' ? 'unsent' : 'dropped'))
        .on('response', (response) => {
          this.#session = (response.headers['mcp-session-id'] as string | undefined) ?? this.#session;
          response.on('error', () => {});
          if (isTurnedAway(response)) response.resume();
          resolve(isTurnedAway(response) ? 'unsent' : response);
        })
        .end(message);
    });
  }

  /** Posts a message whose answer nobody reads. Resolves when it has been served, to whether it was. */
  async post(message: string): Promise<boolean> {
    const sent = await this.send(message);
    if (typeof sent === 'string') return false;
    await new Promise((resolve) => sent.resume().on('close', resolve));
    return sent.complete && (sent.statusCode ?? 500) < 300;
  }
}

/** A gateway turns a request away while it starts or stops, and so does another that has taken over the port. */
function isTurnedAway({ statusCode, headers }: IncomingMessage): boolean {
  return statusCode === 401 || (statusCode === 503 && headers.connection === 'close');
}
