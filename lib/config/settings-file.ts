import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { decodeText } from './encoding.ts';
import { InputError, messageOf } from './input-error.ts';
import { parseSettings, type SettingsInput } from './settings.ts';

/** Reads YAML or JSON, and returns it as written once it has been found valid. */
export function readSettingsFile(file: string): SettingsInput {
  let input: unknown;
  try {
    input = parse(decodeText(readFileSync(file)));
  } catch (error) {
    throw new InputError(`cannot read the settings file ${file}: ${messageOf(error).trim()}`, { cause: error });
  }
  parseSettings(input, `the settings in ${file}`);
  return input as SettingsInput;
}
