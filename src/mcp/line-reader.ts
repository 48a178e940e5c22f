// The line reader frames the newline-delimited messages of a byte stream.
import { type Envelope, EnvelopeSniffer } from './envelope-sniffer.js';

export interface LineReaderOptions {
  readonly maxBytes: number;
  onLine(line: string): void;
  /** A line past `maxBytes` was skipped. The envelope says whose answer it was. */
  onOversized(envelope: Envelope): void;
}

const NEWLINE = 0x0a;
/** A buffer costs a hundred bytes however few it holds, so a trickle's are joined this many at a time. */
const LOOSE_PARTS = 1024;

/** Splits a byte stream into UTF-8 lines, in linear time and bounded memory. Returns the function to feed. */
export function createLineReader(options: LineReaderOptions): (chunk: Buffer) => void {
  let parts: Buffer[] = [];
  let joined = 0;
  let size = 0;
  let skipping: EnvelopeSniffer | undefined;

  function add(part: Buffer): void {
    size += part.length;
    parts.push(part);
    if (parts.length - joined === LOOSE_PARTS) parts.push(Buffer.concat(parts.splice(joined++)));
    if (size <= options.maxBytes) return;
    skipping ??= new EnvelopeSniffer();
    for (const held of parts.splice(0)) skipping.feed(held);
  }

  function endLine(): void {
    const held = parts;
    const skipped = skipping;
    parts = [];
    joined = 0;
    size = 0;
    skipping = undefined;
    if (skipped) options.onOversized(skipped.envelope());
    else options.onLine(Buffer.concat(held).toString());
  }

  return (chunk) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (size === 0 && end - start <= options.maxBytes) {
        options.onLine(chunk.toString('utf8', start, end));
      } else {
        add(chunk.subarray(start, end));
        endLine();
      }
      start = end + 1;
    }
    if (start < chunk.length) add(chunk.subarray(start));
  };
}
