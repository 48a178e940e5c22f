import type { OpenAPIServerConfig } from '../../../config/config.js';
import type { Answer } from '../../../mcp/request.js';
import { type Call, type Lost, lost } from '../../upstream.js';
import type { CallerOptions, OperationCaller } from '../call/create-operation-caller.js';
import type { ConvertedTool } from '../operation.js';
import type { Loaded } from './loaded.js';

/** The calls to one version of a document. What makes them is loaded at the first. */
export class DocumentCalls {
  readonly #tools: ReadonlyMap<string, ConvertedTool>;
  readonly #options: CallerOptions;
  readonly #closing: AbortSignal;
  #caller: Promise<OperationCaller> | undefined;
  #inFlight = 0;

  constructor(loaded: Loaded, config: OpenAPIServerConfig, closing: AbortSignal) {
    const { tools, baseUrl, securitySchemes, routes } = loaded;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#options = { config, baseUrl, securitySchemes, routes };
    this.#closing = closing;
  }

  get isBusy(): boolean {
    return this.#inFlight > 0;
  }

  async call(call: Call): Promise<Answer | Lost> {
    if (this.#closing.aborted) return unsent('the server was stopped');
    const tool = this.#tools.get(call.name);
    if (!tool) return unsent("the API's document no longer has this operation");
    this.#caller ??= import('../call/create-operation-caller.js').then(({ createOperationCaller }) =>
      createOperationCaller(this.#options),
    );
    this.#inFlight++;
    try {
      return await (await this.#caller).call(tool.operation, tool.definition, call);
    } finally {
      this.#inFlight--;
    }
  }

  /** Ends the calls in flight. A later one connects anew. */
  async hangUp(): Promise<void> {
    const caller = this.#caller;
    this.#caller = undefined;
    await (await caller)?.close();
  }
}

function unsent(why: string): Lost {
  return { ...lost('unavailable', `${why}, so the call was not sent`), unsent: true };
}
