import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { EXPECTED_FAILURES } from './expected-failures.js';
import { SUITE_VERSION } from './install-suite.js';
import { judge } from './judge.js';

const GOOD = { id: 'good', status: 'SUCCESS' };
const BAD = { id: 'bad', status: 'FAILURE', errorMessage: 'no such key' };
const EXCUSE = { scenario: 'one', check: 'bad', message: /key/ };

test.each([
  ['every check succeeds', [GOOD, { id: 'note', status: 'INFO' }], [], 'passed'],
  ['a check fails', [GOOD, BAD], [], 'failed'],
  ['a check warns', [GOOD, { ...BAD, status: 'WARNING' }], [], 'failed'],
  ['a check is skipped', [GOOD, { ...BAD, status: 'SKIPPED' }], [], 'failed'],
  ['nothing is scored', [{ id: 'note', status: 'INFO' }], [], 'failed'],
  ['only the wire format is scored', [{ ...GOOD, id: 'wire-schema-valid' }], [], 'failed'],
  ['the suite saved nothing', undefined, [], 'failed'],
  ['a check fails as expected', [GOOD, BAD], [EXCUSE], 'expected'],
  ['it fails for another reason', [{ ...BAD, errorMessage: 'timed out' }], [EXCUSE], 'failed'],
  ['another check fails too', [BAD, { ...BAD, id: 'other' }], [EXCUSE], 'failed'],
  ['an expected failure passes', [{ ...GOOD, id: 'bad' }], [EXCUSE], 'failed'],
])('the verdict on a scenario when %s', (_when, checks, expected, outcome) => {
  const verdict = judge({ scenarios: ['one'], expected }, new Map([['one', checks]]));
  expect(verdict).toMatchObject({ passed: 0, expected: 0, failed: 0, [outcome]: 1 });
});

test('the docs name the pinned suite and exactly the expected failures', () => {
  const page = readFileSync(new URL('../../docs/reference/conformance.md', import.meta.url), 'utf8');
  const section = page.split(/^## /m).find((text) => text.startsWith('Expected failures'));
  const listed = [...section.matchAll(/^\| `([^`]+)`/gm)].map((match) => match[1]);
  expect(listed).toEqual(
    Object.values(EXPECTED_FAILURES)
      .flat()
      .map((failure) => failure.scenario),
  );
  expect(page).toContain(SUITE_VERSION);
});
