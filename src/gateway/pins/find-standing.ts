import type { RawJSON } from '../../mcp/raw-json.js';
import { type CheckedTool, checkTool } from '../check-tool.js';
import { findPin, isAccepted, type Pins } from './pins.js';

/** What a tool may be trusted with, beside what its current definition claims. */
export interface Standing {
  /** A `new` tool has no accepted definition, so no glob and no role but `all` covers it. */
  readonly kind: 'accepted' | 'changed' | 'new';
  /** By both its definitions, so that it gains nothing by a claim and is not trusted once it drops one. */
  readonly readOnly: boolean;
  /** By either definition. */
  readonly claimsReadOnly: boolean;
  /** Those that its accepted definition names. */
  readonly views: readonly string[];
  /** Those that only its current definition names. */
  readonly unacceptedViews: readonly string[];
  readonly definitions: readonly RawJSON[];
}

/** Without pins, every definition counts as accepted. */
export function findStanding(tool: CheckedTool, raw: RawJSON, pins: Pins | undefined): Standing {
  const { name, readOnly, views } = tool;
  if (!pins || isAccepted(pins, findPin(pins, name, raw)))
    return {
      kind: 'accepted',
      readOnly,
      claimsReadOnly: readOnly,
      views,
      unacceptedViews: [],
      definitions: [raw],
    };

  const pinned = pins.get(name)?.[0]?.definition;
  const accepted = pinned === undefined ? undefined : checkTool(pinned, () => {});
  return {
    kind: accepted ? 'changed' : 'new',
    readOnly: readOnly && accepted?.readOnly === true,
    claimsReadOnly: readOnly || accepted?.readOnly === true,
    views: accepted?.views ?? [],
    unacceptedViews: views.filter((view) => !accepted?.views.includes(view)),
    definitions: pinned === undefined ? [raw] : [raw, pinned],
  };
}
