// This module reads a stream of server-sent events.
import { type Envelope, EnvelopeSniffer } from './envelope-sniffer.js';
import { createLineReader } from './line-reader.js';

interface SSEEvent {
  readonly type: string;
  readonly data: string;
  readonly id: string | undefined;
  readonly retry: number | undefined;
}

interface SSEReaderOptions {
  readonly maxBytes: number;
  onEvent(event: SSEEvent): void;
  onOversized(envelope: Envelope): void;
}

const FIELD = /^(data|event|id|retry)(?:: ?|$)/;
const PREFIX_BYTES = Buffer.byteLength('\ufeffdata: ');
const LF = 0x0a;
const CR = 0x0d;
const BLOCK_LINES = 1024;

/** Splits an event stream into events, holding at most `maxBytes` of each. Returns the function to feed. */
export function createSSEReader({
  maxBytes,
  onEvent,
  onOversized,
}: SSEReaderOptions): (chunk: Buffer) => void {
  let fields: Partial<Record<'event' | 'id' | 'retry', string>> = {};
  let data = new EventData(maxBytes);
  let isFirstLine = true;

  function endEvent(): void {
    const { event, id, retry } = fields;
    const { skipped, text } = data;
    fields = {};
    data = new EventData(maxBytes);
    if (skipped) onOversized(skipped);
    else if (text !== undefined || id !== undefined || retry !== undefined)
      onEvent({ type: event || 'message', data: text ?? '', id, retry: retry ? Number(retry) : undefined });
  }

  function onLine(raw: string): void {
    const line = isFirstLine && raw[0] === '\ufeff' ? raw.slice(1) : raw;
    isFirstLine = false;
    if (line === '') endEvent();
    const [prefix = '', name] = FIELD.exec(line) ?? [];
    const value = line.slice(prefix.length);
    if (name === 'data') data.add(value);
    else if (name === 'event') fields.event = value;
    else if (name === 'id' && !value.includes('\0')) fields.id = value;
    else if (name === 'retry' && /^\d+$/.test(value)) fields.retry = value;
  }

  return withAnyLineEnd(
    createLineReader({ maxBytes: maxBytes + PREFIX_BYTES, onLine, onOversized: (line) => data.miss(line) }),
  );
}

/** One event's data lines or, past the limit, only whose answer they were. */
class EventData {
  readonly #maxBytes: number;
  /** Lines are joined in blocks, because a short one costs far more to hold than it counts. */
  readonly #blocks: string[] = [];
  readonly #lines: string[] = [];
  #bytes = -1;
  #sniffer: EnvelopeSniffer | undefined;
  #missed: Envelope | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get text(): string | undefined {
    return this.#bytes < 0 ? undefined : [...this.#blocks, ...this.#lines].join('\n');
  }

  get skipped(): Envelope | undefined {
    return this.#missed ?? this.#sniffer?.envelope();
  }

  add(line: string): void {
    if (this.#missed) return;
    this.#bytes += Buffer.byteLength(line) + 1;
    if (this.#lines.push(line) === BLOCK_LINES) this.#blocks.push(this.#lines.splice(0).join('\n'));
    if (this.#bytes > this.#maxBytes) this.#sniff();
  }

  /** A line was too long to read. Only the first speaks for the message: a later one may be a nested value. */
  miss(line: Envelope): void {
    this.#missed ??= this.#bytes < 0 ? line : this.#sniff().envelope();
  }

  #sniff(): EnvelopeSniffer {
    this.#sniffer ??= new EnvelopeSniffer();
    for (const held of [...this.#blocks.splice(0), ...this.#lines.splice(0)])
      this.#sniffer.feed(Buffer.from(held));
    return this.#sniffer;
  }
}

/** In an event stream CR and CRLF end a line too. */
function withAnyLineEnd(feed: (chunk: Buffer) => void): (chunk: Buffer) => void {
  const newline = Buffer.of(LF);
  let endedInCR = false;
  return (chunk) => {
    if (chunk.length === 0) return;
    let start = endedInCR && chunk[0] === LF ? 1 : 0;
    endedInCR = chunk[chunk.length - 1] === CR;
    for (let end = chunk.indexOf(CR); end !== -1; end = chunk.indexOf(CR, start)) {
      feed(chunk.subarray(start, end));
      feed(newline);
      start = end + (chunk[end + 1] === LF ? 2 : 1);
    }
    feed(start === 0 ? chunk : chunk.subarray(start));
  };
}
