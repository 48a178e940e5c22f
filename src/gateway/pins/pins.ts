import { hash } from 'node:crypto';
import type { CommonServerConfig } from '../../config/config.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import { matchesAny } from '../../platform/glob.js';
import type { Listing } from '../../upstreams/upstream.js';
import { checkTool } from '../check-tool.js';
import { toCanonicalJSON } from './canonical-json.js';

/** One definition of one tool. */
export interface Pin {
  readonly tool: string;
  /** Canonical. */
  readonly definition: RawJSON;
  readonly digest: string;
  /** The text that it was last listed as. Comparing that spares a long list being made canonical again. */
  listedAs?: RawJSON;
}

/** One server's accepted definitions, by own name. The shared list's comes first, then grants' variants. */
export type Pins = ReadonlyMap<string, readonly Pin[]>;

export function toPin(tool: string, raw: RawJSON): Pin {
  const definition = toCanonicalJSON(raw);
  return { tool, definition, digest: hash('sha256', definition, 'hex'), listedAs: raw };
}

/** The accepted pin that this definition matches, or else a new one. */
export function findPin(pins: Pins | undefined, tool: string, raw: RawJSON): Pin {
  const accepted = pins?.get(tool) ?? [];
  const known = accepted.find(({ listedAs }) => listedAs === raw);
  if (known) return known;
  const pin = toPin(tool, raw);
  const same = accepted.find(({ digest }) => digest === pin.digest);
  return same ? Object.assign(same, { listedAs: raw }) : pin;
}

export function isAccepted(pins: Pins, { tool, digest }: Pin): boolean {
  return pins.get(tool)?.some((pin) => pin.digest === digest) ?? false;
}

/** The definitions that the catalog would serve, with the hidden ones, so that unhiding a tool is no change. */
export function readPins(listing: Listing, pins?: Pins): Pin[] {
  const names = new Map([...(pins?.values() ?? [])].flat().map(({ listedAs, tool }) => [listedAs, tool]));
  const firsts = new Map<string, Pin>();
  for (const { definition } of listing.tools) {
    const name = names.get(definition) ?? checkTool(definition, () => {})?.name;
    if (name !== undefined && !firsts.has(name)) firsts.set(name, findPin(pins, name, definition));
  }
  return [...firsts.values()];
}

/** A hidden tool's change is nobody's concern until it is shown again. */
export function findUnaccepted(config: CommonServerConfig, pins: Pins, listing: Listing): Pin[] {
  return readPins(listing, pins).filter(
    (pin) =>
      !isAccepted(pins, pin) &&
      !matchesAny(config.hide, pin.tool) &&
      matchesAny(config.only ?? ['*'], pin.tool),
  );
}
