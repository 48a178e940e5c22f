// The choice of a file's media type, where the document allows a range such as `image/*`, or several types.
import { filetypemime } from 'magic-bytes.js';
import { type RawJSON, readString } from '../../../mcp/raw-json.js';
import { matchesAny, matchesGlob } from '../../../platform/glob.js';
import { quote } from '../../../platform/text.js';
import { BadArgument } from './arguments.js';

const BYTES = 'application/octet-stream';
const DATA_URL = /^data:([\w.+-]{1,127}\/[\w.+-]{1,127})[;,]/;
/** A server would read fields from such a body, and their names have not been guarded. */
const HAS_FIELDS = /json|urlencoded|^multipart\//;

interface GivenFile {
  readonly argument: string;
  /** The argument's value, which may be a data URL. */
  readonly value: RawJSON;
  readonly bytes: Buffer;
}

/** Takes the first type that is allowed: the one in a data URL, the one that the bytes show, or a fixed one. */
export function chooseFileType(allowed: readonly string[], { argument, value, bytes }: GivenFile): string {
  const stated = DATA_URL.exec(readString(value) ?? '')?.[1]?.toLowerCase();
  // A guess from the first bytes can be wrong, so none is made for a range that takes plain bytes.
  const narrow = allowed.filter((type) => !matchesGlob(type, BYTES));
  const guessed = filetypemime(bytes).filter((type) => matchesAny(narrow, type));
  const found = [...(stated ? [stated] : []), ...guessed, BYTES].find(
    (type) => !HAS_FIELDS.test(type) && matchesAny(allowed, type),
  );
  const type = found ?? allowed.find((each) => !each.includes('*'));
  if (type) return type;
  throw new BadArgument(
    `${quote(argument)} is not a known file of the type ${allowed.join(' or ')}. To name its type, give it as "data:TYPE;base64,…"`,
  );
}
