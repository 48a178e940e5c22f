const NOTHING = Buffer.alloc(0);

/**
 * Reads HTTP/1.1 responses, by length or chunked, from the bytes that are given to the returned function.
 * A general client costs more CPU than the gateway does, and would be what the benchmark measures.
 */
export function createResponseReader(onResponse) {
  let unread = NOTHING;
  let head;
  let parts = [];
  let isChunked = false;
  let bytesLeft = 0;
  let isLastPart = false;

  function takeUntil(end) {
    const at = unread.indexOf(end);
    if (at === -1) return undefined;
    const text = unread.latin1Slice(0, at);
    unread = unread.subarray(at + end.length);
    return text;
  }

  function readHead() {
    head = takeUntil('\r\n\r\n');
    if (head === undefined) return false;
    isChunked = /\ntransfer-encoding: *chunked/i.test(head);
    bytesLeft = isChunked ? 0 : Number(/\ncontent-length: *(\d+)/i.exec(head)?.[1] ?? 0);
    isLastPart = false;
    return true;
  }

  /** A chunk's size, or the empty line that follows every chunk, the last included. */
  function readChunkLine() {
    const line = takeUntil('\r\n');
    if (line === undefined) return false;
    if (line !== '') {
      bytesLeft = Number.parseInt(line, 16);
      isLastPart = bytesLeft === 0;
    } else if (isLastPart) finish();
    return true;
  }

  function readBody() {
    if (unread.length === 0) return false;
    const part = unread.subarray(0, bytesLeft);
    parts.push(part);
    bytesLeft -= part.length;
    unread = unread.subarray(part.length);
    return true;
  }

  function finish() {
    const response = { status: Number(head.slice(9, 12)), head, parts };
    head = undefined;
    parts = [];
    onResponse(response);
    return true;
  }

  function step() {
    if (head === undefined) return readHead();
    if (bytesLeft > 0) return readBody();
    return isChunked ? readChunkLine() : finish();
  }

  return (bytes) => {
    unread = unread.length === 0 ? bytes : Buffer.concat([unread, bytes]);
    while (step());
  };
}

export const readText = ({ parts }) => (parts.length === 1 ? parts[0] : Buffer.concat(parts)).toString();

/** The JSON-RPC answer of a plain response, or the last message of an event stream. */
export function readAnswer(response) {
  const text = readText(response);
  if (text.startsWith('{')) return JSON.parse(text);
  const start = text.lastIndexOf('\ndata:') + 1;
  if (!text.startsWith('data:', start)) return undefined;
  return JSON.parse(text.slice(start + 'data:'.length, text.indexOf('\n', start)));
}
