// Decides what clients get of a definition that differs from its pin, and what it may be trusted with.
import type { RawJSON } from '../../mcp/raw-json.js';
import {
  type CheckedItem,
  type CheckedTool,
  checkItem,
  checkTool,
  PROMPT_MARK,
} from '../catalog/definition-checks.js';
import type { RunningServer } from '../catalog/entries.js';
import { findAcceptedWording, findPin, findTreatment, isAccepted, type Pins } from './pins.js';
import { type Accepted, keepPrompt, keepTool } from './prose-filter.js';

/** What a tool may be trusted with, beside what its current definition claims. */
export interface PinStatus {
  /** A `new` tool has no accepted definition, so no glob and no role but `all` covers it. */
  readonly kind: 'accepted' | 'changed' | 'new';
  /** A held tool is neither listed nor callable. */
  readonly isHeld: boolean;
  /** Both definitions must say so, so that it gains nothing by a claim and is not trusted once it drops one. */
  readonly readOnly: boolean;
  /** One of the two definitions says so. */
  readonly claimsReadOnly: boolean;
  /** These are the views that its accepted definition names. */
  readonly views: readonly string[];
  /** These are the views that only its current definition names, if clients get that. */
  readonly unacceptedViews: readonly string[];
  readonly definitions: readonly RawJSON[];
}

/** Without pins, every definition counts as accepted. */
interface Review {
  readonly source: RunningServer;
  readonly pins: Pins | undefined;
}

/** The tool as clients are to see it, with its standing. */
export function applyToolPins(
  review: Review,
  tool: CheckedTool,
  raw: RawJSON,
): CheckedTool & { status: PinStatus } {
  const { source, pins } = review;
  const { name, readOnly, views } = tool;
  if (!pins || isAccepted(pins, findPin(pins, name, raw))) {
    const status: PinStatus = {
      kind: 'accepted',
      isHeld: false,
      readOnly,
      claimsReadOnly: readOnly,
      views,
      unacceptedViews: [],
      definitions: [raw],
    };
    return { status, ...tool };
  }

  const treatment = findTreatment(source.config.pin, pins, name);
  const pinned = pins.get(name)?.[0]?.definition;
  const accepted = pinned === undefined ? undefined : checkTool(pinned, () => {});
  const status: PinStatus = {
    kind: accepted ? 'changed' : 'new',
    isHeld: treatment === 'held',
    readOnly: readOnly && accepted?.readOnly === true,
    claimsReadOnly: readOnly || accepted?.readOnly === true,
    views: accepted?.views ?? [],
    unacceptedViews: treatment === 'served' ? views.filter((view) => !accepted?.views.includes(view)) : [],
    definitions: pinned === undefined ? [raw] : [raw, pinned],
  };
  if (treatment !== 'kept') return { ...tool, status };
  const definition = keepTool(tool.definition, toAccepted(source, pins, name, accepted));
  return { ...tool, definition, description: JSON.parse(definition.get('description') ?? '""'), status };
}

/** The prompt as clients are to see it. One that is `new` has no role but `all`, like a new tool. */
export function applyPromptPins(
  { source, pins }: Review,
  prompt: CheckedItem,
  raw: RawJSON,
): CheckedItem & Pick<PinStatus, 'kind' | 'isHeld'> {
  const name = PROMPT_MARK + prompt.name;
  if (!pins || isAccepted(pins, findPin(pins, name, raw)))
    return { ...prompt, kind: 'accepted', isHeld: false };

  const treatment = findTreatment(source.config.pin, pins, name);
  const pinned = pins.get(name)?.[0]?.definition;
  const accepted = pinned === undefined ? undefined : checkItem('prompt', pinned, () => {});
  const definition =
    treatment === 'kept'
      ? keepPrompt(prompt.definition, toAccepted(source, pins, name, accepted))
      : prompt.definition;
  return { ...prompt, definition, kind: accepted ? 'changed' : 'new', isHeld: treatment === 'held' };
}

function toAccepted(
  source: RunningServer,
  pins: Pins,
  name: string,
  item: CheckedItem | undefined,
): Accepted {
  const wording = findAcceptedWording(pins, name, source.upstream.accounts !== undefined);
  return { definition: item?.definition ?? new Map(), hasWording: wording !== undefined };
}
