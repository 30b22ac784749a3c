import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { decodeText } from './encoding.ts';
import { InputError, messageOf } from './input-error.ts';
import { parseSettings, type SettingsInput } from './settings.ts';

// Text that was pasted from a web page brings no-break spaces, which YAML takes for part of a name.
const asTyped = (text: string) => text.replaceAll('\u00A0', ' ').replace(/\r\n?/g, '\n');

/** Reads YAML or JSON, and returns it as written once it has been found valid. */
export function readSettingsFile(file: string): SettingsInput {
  let input: unknown;
  try {
    input = parse(asTyped(decodeText(readFileSync(file))));
  } catch (error) {
    throw new InputError(`cannot read the settings file ${file}: ${messageOf(error).trim()}`, { cause: error });
  }
  if (input === null) throw new InputError(`the settings file ${file} is empty. It needs "version" and "cluster".`);
  parseSettings(input, `the settings in ${file}`);
  return input as SettingsInput;
}
