import { readFileSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { TOP_LEVEL_KEYS } from '../../src/config/loader.js';
import { SERVER_KEYS } from '../../src/config/schema/entry.js';
import { DEFAULT_LIMITS } from '../../src/config/schema/limits.js';
import * as samples from './client-samples.js';
import { setupFolder } from './setup-folder.js';

const readRootFile = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../${name}`, import.meta.url), 'utf8'));
const schema = readRootFile('gatehouse.schema.json');
const validator = z.fromJSONSchema(schema);
const serverProperties = schema.definitions.server.properties;
const limitProperties = schema.properties.limits.properties;

function isAcceptedByReader(file: object): boolean {
  try {
    return setupFolder({ 'gatehouse.json': file })
      .load()
      .servers.every(({ kind }) => kind !== 'broken');
  } catch {
    return false;
  }
}

/** Values on both sides of what the schema allows for a key. */
function listProbes(property): unknown[] {
  const { minimum, maximum, enum: choices = [], examples = [] } = { ...property, ...property.anyOf?.[0] };
  const bounds = minimum === undefined ? [] : [minimum - 1, minimum, maximum, maximum + 1];
  return [...bounds, ...choices, ...examples, ...(choices.length > 0 ? ['other'] : []), [[]]];
}

test('the schema names exactly the keys that are read', () => {
  const topLevel = [...TOP_LEVEL_KEYS.restricting, ...TOP_LEVEL_KEYS.others].filter(
    (key) => !key.includes('.'),
  );

  expect(new Set(Object.keys(schema.properties))).toStrictEqual(new Set(topLevel));
  expect(new Set(Object.keys(serverProperties))).toStrictEqual(
    new Set([...SERVER_KEYS.restricting, ...SERVER_KEYS.others]),
  );
  expect(new Set(Object.keys(limitProperties))).toStrictEqual(new Set(Object.keys(DEFAULT_LIMITS)));
});

test('the defaults in the schema are those of the reader', () => {
  const config = setupFolder({ 'gatehouse.json': { mcpServers: { a: { command: 'x' } } } }).load();

  for (const [properties, actual] of [
    [schema.properties, config],
    [limitProperties, config.limits],
    [serverProperties, config.servers[0]],
  ]) {
    for (const key of Object.keys(actual).filter((name) => properties[name]?.default !== undefined))
      expect(actual[key], key).toBe(properties[key].default);
  }
});

test('the schema and the reader agree on each bound and choice', () => {
  const unread = ['auth', 'headersHelper', 'http_headers_helper', 'authProviderType'];
  const typeOf = (key: string) =>
    /socket|principals|ownerReach/.test(key)
      ? 'atc'
      : /spec|baseUrl|credentials|clude$|maxAnswer|poll/.test(key)
        ? 'openapi'
        : /url|header|bearer|auth|scopes|account/i.test(key)
          ? 'http'
          : 'stdio';
  const entryWith = (key, value) => ({
    type: typeOf(key),
    command: 'x',
    spec: 'api.yaml',
    [/url$/i.test(key) ? key : 'url']: 'https://example.com',
    [key]: value,
  });
  const probe = (properties, build) =>
    Object.keys(properties)
      .filter((key) => !unread.includes(key))
      .flatMap((key) => listProbes(properties[key]).map((value) => build(key, value)));

  for (const file of [
    ...probe(schema.properties, (key, value) => ({ [key]: value })),
    ...probe(limitProperties, (key, value) => ({ limits: { [key]: value } })),
    ...probe(serverProperties, (key, value) => ({ mcpServers: { a: entryWith(key, value) } })),
  ]) {
    expect(validator.safeParse(file).success, JSON.stringify(file)).toBe(isAcceptedByReader(file));
  }
});

test("the schema accepts the example, variables, and other programs' files", () => {
  const { CLAUDE_DESKTOP, CLAUDE_CODE_PROJECT, CURSOR, VS_CODE, GEMINI } = samples;
  const files = [CLAUDE_DESKTOP, CLAUDE_CODE_PROJECT, CURSOR, VS_CODE, GEMINI].map((text) => parse(text));

  for (const file of [...files, readRootFile('examples/gatehouse.json'), { port: '${PORT}' }])
    expect(validator.safeParse(file).error).toBeUndefined();
});
