// A pin is the accepted definition of a tool, a prompt, a role or a server's instructions.
import { hash } from 'node:crypto';
import type { CommonServerConfig } from '../../config/config.js';
import type { RawJSON } from '../../mcp/raw-json.js';
import type { Listing } from '../../upstreams/upstream.js';
import { checkItem, checkTool, PROMPT_MARK, ROLE_MARK } from '../catalog/definition-checks.js';
import { Restrictions } from '../catalog/restrictions.js';
import { toCanonicalJSON } from './canonical-json.js';

export type PinMode = CommonServerConfig['pin'];

/** One definition of one tool, prompt or declared role, or one version of a server's instructions. */
export interface Pin {
  /** A tool's own name. Anything else has a name that no tool may have, which `subjectOf` reads. */
  readonly tool: string;
  /** Canonical. */
  readonly definition: RawJSON;
  readonly digest: string;
  /** This marks an accepted definition that only one grant's own connection listed. */
  readonly isVariant?: boolean;
  /** The text that it was last listed as. Comparing that spares a long list being made canonical again. */
  listedAs?: RawJSON;
}

/**
 * One server's accepted definitions, by pin name. The shared list's comes first, then grants' variants. A tool
 * that clients had before new tools began to wait has an empty list.
 */
export interface Pins extends ReadonlyMap<string, readonly Pin[]> {
  /** Its prompts and instructions have not been recorded yet, and count as accepted until they are. */
  readonly areToolsOnly?: boolean;
  /** These names have had a definition rejected since one was last accepted. */
  readonly rejected?: ReadonlySet<string>;
}

export interface PinSubject {
  readonly type: 'tool' | 'prompt' | 'instructions' | 'role';
  /** The name is empty for instructions. */
  readonly name: string;
}

/**
 * What clients get of a definition that nobody has accepted: nothing, its structure with the accepted prose, or
 * all of it.
 */
export type Treatment = 'held' | 'kept' | 'served';

const INSTRUCTIONS = '\u001finstructions';

export function subjectOf(tool: string): PinSubject {
  if (tool === INSTRUCTIONS) return { type: 'instructions', name: '' };
  if (tool.startsWith(PROMPT_MARK)) return { type: 'prompt', name: tool.slice(PROMPT_MARK.length) };
  if (tool.startsWith(ROLE_MARK)) return { type: 'role', name: tool.slice(ROLE_MARK.length) };
  return { type: 'tool', name: tool };
}

export function isPromptOrInstructions(tool: string): boolean {
  return tool === INSTRUCTIONS || tool.startsWith(PROMPT_MARK);
}

export function findTreatment(mode: PinMode, pins: Pins | undefined, tool: string): Treatment {
  if (mode === 'hold' || tool.startsWith(ROLE_MARK)) return 'held';
  if (mode !== 'keep' && !pins?.rejected?.has(tool)) return 'served';
  return tool !== INSTRUCTIONS && pins?.has(tool) ? 'kept' : 'held';
}

export function toPin(tool: string, raw: RawJSON): Pin {
  const definition = toCanonicalJSON(raw);
  // A digest is unique within its server, and a prompt may have the very definition of a tool.
  const hashed = tool.startsWith(PROMPT_MARK) ? PROMPT_MARK + definition : definition;
  return { tool, definition, digest: hash('sha256', hashed, 'hex'), listedAs: raw };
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
  if (pins.areToolsOnly && isPromptOrInstructions(tool)) return true;
  return pins.get(tool)?.some((pin) => pin.digest === digest) ?? false;
}

/** The definitions that the catalog would serve, with the hidden ones, so that unhiding a tool is no change. */
export function readPins(listing: Listing, pins?: Pins): Pin[] {
  const known = [...(pins?.values() ?? [])].flat().filter(({ tool }) => !isPromptOrInstructions(tool));
  const names = new Map(known.map(({ listedAs, tool }) => [listedAs, tool]));
  const firsts = new Map<string, Pin>();
  const add = (tool: string, raw: RawJSON): unknown =>
    firsts.has(tool) || firsts.set(tool, findPin(pins, tool, raw));
  for (const { definition } of listing.tools) {
    const name = names.get(definition) ?? checkTool(definition, () => {})?.name;
    if (name !== undefined) add(name, definition);
  }
  for (const definition of listing.prompts ?? []) {
    const name = checkItem('prompt', definition, () => {})?.name;
    if (name !== undefined) add(PROMPT_MARK + name, definition);
  }
  const { instructions } = listing.handshake;
  if (instructions) add(INSTRUCTIONS, writeInstructions(instructions));
  return [...firsts.values()];
}

/** A hidden tool's or prompt's change is nobody's concern until it is shown again. */
export function findUnaccepted(config: CommonServerConfig, pins: Pins, listing: Listing): Pin[] {
  const restrictions = new Restrictions(config, listing);
  return readPins(listing, pins).filter((pin) => {
    if (isAccepted(pins, pin)) return false;
    const { type, name } = subjectOf(pin.tool);
    return (type !== 'tool' && type !== 'prompt') || !restrictions.hides(type, name);
  });
}

/**
 * The accepted definition whose prose may stand in for a changed one's. Never one that came from another grant's
 * connection or another user's account, since that may tell of their files or data.
 */
export function findAcceptedWording(pins: Pins, tool: string, hasAccounts: boolean): Pin | undefined {
  const pin = pins.get(tool)?.[0];
  return hasAccounts || pin?.isVariant ? undefined : pin;
}

/** What clients get of a server's instructions. */
export function chooseInstructions(
  offered: string | undefined,
  mode: PinMode,
  pins: Pins | undefined,
  hasAccounts: boolean,
): string | undefined {
  if (!offered || !pins || findTreatment(mode, pins, INSTRUCTIONS) === 'served') return offered;
  if (isAccepted(pins, findPin(pins, INSTRUCTIONS, writeInstructions(offered)))) return offered;
  const accepted = findAcceptedWording(pins, INSTRUCTIONS, hasAccounts);
  return accepted && JSON.parse(accepted.definition).join('\n');
}

/** Writes them as a list of lines, so that a diff shows which of them have changed. */
function writeInstructions(text: string): RawJSON {
  return JSON.stringify(text.split('\n'));
}
