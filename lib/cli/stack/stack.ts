import { existsSync } from 'node:fs';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Deployment } from '../../aws/deployment.ts';
import { InputError } from '../../base/errors.ts';
import { SETTINGS_FILE } from '../../base/names.ts';
import { printableJson } from '../../base/printable.ts';
import type { PipelineHealth } from '../../pipeline/heartbeats.ts';
import { readSettingsFile } from '../../pipeline/settings.ts';
import { withDeployment } from '../../stack/open.ts';
import { sayUsing } from '../settings-file.ts';
import { wrapped, type Screen } from '../wrap.ts';

export interface StackOptions {
  cluster?: string;
  config?: string;
}

export interface StackListOptions extends StackOptions {
  output: 'table' | 'json';
}

export const withStackOptions = (command: Command): Command =>
  command
    .addOption(new Option('--cluster <name>', 'the cluster whose stack to use').conflicts('config'))
    .option('--config <file>', `a settings file that names it (default: ${SETTINGS_FILE})`);

export const withListOptions = (command: Command): Command =>
  withStackOptions(command).addOption(
    new Option('-o, --output <format>', 'how to print').choices(['table', 'json']).default('table'),
  );

export interface FleetChoice {
  fleet?: string;
}

/** Otherwise the last --fleet would win, and a pause would report success without the other file's clusters. */
function onlyOnce(file: string, earlier: string | undefined): string {
  if (earlier === undefined) return file;
  throw new InvalidArgumentError('Give one fleet file, or run the command once for each.');
}

export const fleetOption = (): Option =>
  new Option('--fleet <file>', 'do so for every cluster that this file names')
    .argParser(onlyOnce)
    .conflicts(['cluster', 'config', 'context']);

function clusterIn({ cluster, config }: StackOptions): string {
  if (cluster !== undefined) return cluster;
  if (config !== undefined) return readSettingsFile(config).cluster;
  if (!existsSync(SETTINGS_FILE))
    throw new InputError('name the cluster with --cluster, or its settings file with --config.');
  const found = readSettingsFile(SETTINGS_FILE).cluster;
  sayUsing(found);
  return found;
}

export async function onStack<Result>(
  options: StackOptions,
  work: (deployment: Deployment) => Promise<Result>,
): Promise<Result> {
  return withDeployment(clusterIn(options), work);
}

export function print({ output }: StackListOptions, fields: object, lines: () => string[]): void {
  console.log(output === 'json' ? printableJson({ schemaVersion: 1, ...fields }) : lines().join('\n'));
}

/** Printed first, since a pipeline that has stopped sweeping makes the list below it look clean. */
export function healthWarning(health: PipelineHealth, screen: Screen): string[] {
  if (health.state === 'current') return [];
  return [
    ...wrapped([{ text: `The pipeline is ${health.state}: ${health.because}.`, tone: 'critical' }], screen),
    ...wrapped(
      ['Faults may go unnoticed. everynode doctor says why, and everynode scan reads the cluster itself.'],
      screen,
    ),
  ];
}
