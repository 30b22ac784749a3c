import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { duration } from '../../lib/settings/fields.ts';
import { code, escaped, list, paragraphs } from './markdown.ts';

export type Schema = z.core.JSONSchema.JSONSchema;

export interface Setting {
  path: string;
  schema: Schema;
  isRequired: boolean;
}

/** Longer lists, such as that of the rules, have pages of their own. */
const MOST_CHOICES = 10;

const DURATION_PATTERN = z.toJSONSchema(duration, { io: 'input' }).pattern;

/** JSON Schema also allows `true`, `false` or a list where it takes a schema. */
const asSchema = (part: unknown): Schema => (typeof part === 'object' && !Array.isArray(part) ? { ...part } : {});

export const fieldsOf = ({ properties = {}, required = [] }: Schema, prefix = ''): Setting[] =>
  Object.entries(properties).map(([name, part]) => ({
    path: prefix + name,
    schema: asSchema(part),
    isRequired: required.includes(name),
  }));

/** At any depth. The values of a map are left out where they only repeat a sibling, as each DaemonSet's policies do. */
export function settingsUnder({ path, schema }: Setting, siblings: Setting[] = []): Setting[] {
  const values = asSchema(schema.additionalProperties);
  const isRepeat = siblings.some((sibling) => isDeepStrictEqual(sibling.schema.properties, values.properties));
  const fields = [
    ...fieldsOf(schema, `${path}.`),
    ...fieldsOf(asSchema(schema.items ?? schema.anyOf?.[0]?.items), `${path}[].`),
    ...(isRepeat ? [] : fieldsOf(values, `${path}.*.`)),
  ];
  return fields.flatMap((field) => [field, ...settingsUnder(field, fields)]);
}

function rangeOf({ minimum, maximum }: Schema): string {
  // zod bounds every integer by the safe ones.
  const [least, most] = [minimum, maximum].map((end) =>
    Math.abs(end ?? 0) < Number.MAX_SAFE_INTEGER ? end : undefined,
  );
  if (least === undefined) return most === undefined ? 'number' : `up to ${most}`;
  return most === undefined ? `${least} or more` : `${least} to ${most}`;
}

const literal = (value: unknown) => code(typeof value === 'string' ? value : JSON.stringify(value));

/** Empty for a string, a section, and whatever its default shows. */
function valuesOf(schema: Schema): string {
  if (schema.const !== undefined) return literal(schema.const);
  if (schema.enum) return schema.enum.map(literal).join(', ');
  if (schema.anyOf) return schema.anyOf.map(valuesOf).filter(Boolean).join(' or ');
  switch (schema.type) {
    case 'integer':
    case 'number':
      return rangeOf(schema);
    case 'array': {
      const items = asSchema(schema.items);
      if (items.enum && items.enum.length <= MOST_CHOICES) return `list of ${valuesOf(items)}`;
      return schema.maxItems ? `list of up to ${schema.maxItems}` : 'list';
    }
    case 'object':
      return schema.properties ? '' : 'map';
    case 'boolean':
      return schema.default === undefined ? 'boolean' : '';
    default:
      return schema.pattern === DURATION_PATTERN && schema.default === undefined ? 'duration' : '';
  }
}

function defaultOf({ schema: { default: value }, isRequired }: Setting): string {
  if (isRequired) return 'required';
  return value === undefined || ['[]', '{}'].includes(JSON.stringify(value)) ? '' : `default ${literal(value)}`;
}

export function meaningOf({ path, schema }: Setting): string {
  if (!schema.description?.trim()) throw new Error(`the setting ${path} has no description`);
  return `${escaped(schema.description).replace(/\.$/, '')}.`;
}

function entryOf(setting: Setting): string {
  const facts = [valuesOf(setting.schema), defaultOf(setting)].filter(Boolean).join('; ');
  return `${code(setting.path)}${facts && ` (${facts})`}: ${meaningOf(setting)}`;
}

const sectionOf = ({ path }: Setting) => path.replace(/[.[].*/, '');
const withinSection = (setting: Setting) => setting.path.slice(sectionOf(setting).length);

/** A setting that an earlier section has, word for word, is only named. */
export function listOf(settings: Setting[], earlier: Setting[] = []): string {
  const byFirstUse = Map.groupBy(settings, (setting) => {
    const twin = earlier.find(
      (other) => withinSection(other) === withinSection(setting) && isDeepStrictEqual(other.schema, setting.schema),
    );
    return twin && sectionOf(twin);
  });
  const shared = [...byFirstUse].flatMap(([section, twins]) =>
    section
      ? [`As for [${section}](#${section.toLowerCase()}): ${twins.map(({ path }) => code(path)).join(', ')}.`]
      : [],
  );
  return paragraphs(list(byFirstUse.get(undefined)?.map(entryOf) ?? []), ...shared);
}
