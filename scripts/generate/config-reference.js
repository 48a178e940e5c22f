// This module writes the tables of keys in docs/reference/config.md.
import { LIMITS } from '../../src/config/schema/limits.ts';
import { OTHER_PROGRAMS } from '../../src/config/schema/other-programs.ts';
import { PROFILE } from '../../src/config/schema/profiles.ts';
import { COMMON, LIFE_CYCLE, SELECTORS } from '../../src/config/schema/server.ts';
import { ATC, HTTP, OPENAPI, STDIO } from '../../src/config/schema/server-types.ts';
import { SSO } from '../../src/config/schema/sso.ts';
import { TLS } from '../../src/config/schema/tls.ts';
import { AUDIT, FILE_ONLY, SETTINGS } from '../../src/config/schema/top-level.ts';
import { WEBHOOKS } from '../../src/config/schema/webhooks.ts';
import { toConstantCase } from '../../src/config/variables.ts';
import { convert } from './json-schema.js';
import { code, table } from './markdown.js';

const RELOADS = 'Yes';
const RESTARTS_SERVER = 'Yes, by restarting the server';
const NEEDS_RESTART = 'No';

const TYPE_NAMES = { string: 'text', integer: 'whole number', boolean: '`true` or `false`', null: '`null`' };

export function describeKeys(program) {
  return {
    settings: keyTable(SETTINGS, NEEDS_RESTART),
    overrides: overrideTable(program),
    sections: keyTable(FILE_ONLY, NEEDS_RESTART, { nested: false }),
    server: keyTable({ ...SELECTORS, ...COMMON }, RESTARTS_SERVER),
    stdio: keyTable(STDIO, RESTARTS_SERVER),
    http: keyTable(HTTP, RESTARTS_SERVER),
    lifeCycle: keyTable(LIFE_CYCLE, RESTARTS_SERVER),
    openapi: keyTable(OPENAPI, RESTARTS_SERVER),
    atc: keyTable(ATC, RESTARTS_SERVER),
    audit: keyTable(AUDIT, NEEDS_RESTART),
    tls: keyTable(TLS, NEEDS_RESTART),
    profiles: keyTable(PROFILE, RELOADS, { nested: false }),
    sso: keyTable(SSO, NEEDS_RESTART),
    webhooks: keyTable(WEBHOOKS, RELOADS),
    limits: keyTable(LIMITS, NEEDS_RESTART),
    otherPrograms: table(
      ['Key', 'Type', 'Meaning'],
      Object.entries(OTHER_PROGRAMS).map(([key, schema]) => [
        code(key),
        describeType(convert(schema), key),
        schema.description,
      ]),
    ),
  };
}

/** `unlessMarked` says how a key reloads if it is not marked with `reloads`. */
function keyTable(section, unlessMarked, { nested = true } = {}) {
  const rows = Object.entries(section).flatMap(([key, schema]) =>
    listKeys(key, schema, nested).map(([name, inner]) => {
      const json = convert(inner);
      const reloads = schema.meta().reloads ? RELOADS : unlessMarked;
      return [
        code(name),
        describeType(json, name),
        describeDefault(inner, json, name),
        json.description,
        reloads,
      ];
    }),
  );
  return table(['Key', 'Type', 'Default', 'Meaning', 'Reloads'], rows);
}

/** Lists a key and then those inside it, such as `oauth.clientId` and `overrides.NAME.name`. */
function listKeys(name, schema, nested) {
  return [[name, schema], ...(nested ? listInnerKeys(name, schema) : [])];
}

function listInnerKeys(name, schema) {
  const { section, accepts } = schema.meta() ?? {};
  if (section)
    return Object.entries(section).flatMap(([key, inner]) => listKeys(`${name}.${key}`, inner, true));
  if (accepts?.def) return listInnerKeys(name, accepts);
  switch (schema.type) {
    case 'default':
      return listInnerKeys(name, schema.unwrap());
    case 'pipe':
      return listInnerKeys(name, schema.out);
    case 'union':
      return schema.options.flatMap((option) => listInnerKeys(name, option));
    case 'map':
      return listInnerKeys(`${name}.NAME`, schema.valueType);
    default:
      return [];
  }
}

function describeType(json, name) {
  if (json.anyOf) return json.anyOf.map((choice) => describeType(choice, name)).join(', or ');
  if ('const' in json) return code(json.const);
  if (json.enum) return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(json.enum.map(code));
  if (json.items)
    return json.items.type === 'integer'
      ? `list of whole numbers ${describeRange(json.items, name)}`
      : `list of ${json.items.type === 'object' ? 'objects' : 'text'}`;
  const [type] = [json.type].flat();
  return [TYPE_NAMES[type] ?? type, ...('maximum' in json ? [describeRange(json, name)] : [])].join(' ');
}

function describeRange({ minimum, exclusiveMinimum, maximum }, name) {
  const start =
    minimum === undefined ? `above ${exclusiveMinimum} and up` : `from ${showNumber(minimum, name)}`;
  return `${start} to ${showNumber(maximum, name)}`;
}

function describeDefault(schema, json, name) {
  const { defaultText, isRequired } = schema.meta();
  if (isRequired) return 'required';
  if (defaultText) return defaultText;
  if (typeof json.default === 'number') return showNumber(json.default, name);
  return json.default === undefined || json.default === '' ? 'none' : code(json.default);
}

/** A size is shown in the largest unit that divides it. */
function showNumber(number, name) {
  const units = name.includes('Bytes') ? ['KiB', 'MiB', 'GiB', 'TiB'] : [];
  const power = units.findLastIndex((_, index) => number % 1024 ** (index + 1) === 0) + 1;
  return power > 0 ? `${number / 1024 ** power} ${units[power - 1]}` : String(number);
}

function overrideTable(program) {
  const serve = program.commands.find((command) => command.name() === 'serve');
  const options = [...program.options, ...serve.options];
  const rows = Object.keys(SETTINGS).map((key) => {
    const flag = options.find((option) => option.attributeName() === key)?.long;
    return [code(key), code(`GATEHOUSE_${toConstantCase(key)}`), flag ? code(flag) : 'none'];
  });
  return table(['Key', 'Variable', 'Flag'], rows);
}
