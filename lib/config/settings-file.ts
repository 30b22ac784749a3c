import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { InputError, messageOf } from './input-error.ts';
import { parseSettings, type SettingsInput } from './settings.ts';

// Windows PowerShell writes UTF-16 with a byte-order mark. TextDecoder drops the mark, in UTF-8 too.
function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex');
  return new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8').decode(bytes);
}

/** Reads YAML or JSON, and returns it as written once it has been found valid. */
export function readSettingsFile(file: string): SettingsInput {
  let input: unknown;
  try {
    input = parse(decode(readFileSync(file)));
  } catch (error) {
    throw new InputError(`cannot read the settings file ${file}: ${messageOf(error).trim()}`, { cause: error });
  }
  parseSettings(input, `the settings in ${file}`);
  return input as SettingsInput;
}
