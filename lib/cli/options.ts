import { InvalidArgumentError, Option, type Command } from 'commander';
import * as z from 'zod';
import { parseLabelSelector } from '../coverage/label-selector.ts';
import type { Requirement } from '../coverage/model.ts';
import { daemonSetId, duration } from '../settings/fields.ts';
import { withSettingsOptions } from './settings-file.ts';

export function parseTime(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('Expected a time with its zone, such as 2026-01-31T09:00:00Z.');
}

export function parseNamespace(text: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('Expected the name of one namespace, such as kube-system.');
}

export function parseSelector(text: string): Requirement[] {
  const selector = parseLabelSelector(text);
  if (selector) return selector;
  throw new InvalidArgumentError("Expected a label selector, such as app=cni or 'tier in (network,storage)'.");
}

/** Reads an option as a setting of the same kind is read. */
export const parsedBy =
  <Value>(schema: z.ZodType<Value>) =>
  (text: string): Value => {
    const result = schema.safeParse(text);
    if (result.success) return result.data;
    throw new InvalidArgumentError(`${result.error.issues[0]?.message.replace(/^e/, 'E') ?? ''}.`);
  };

export const parseTimeout = (text: string): number => (text === '0' ? 0 : parsedBy(duration)(text));

export const addDaemonSet = (id: string, earlier: string[] = []): string[] => [...earlier, parsedBy(daemonSetId)(id)];

export const collect = (value: string, earlier: string[] | undefined): string[] => [...(earlier ?? []), value];

export const withClusterOptions = (command: Command): Command =>
  command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--as <user>', 'act as this user or ServiceAccount')
    .option('--as-group <group>', 'act as a member of this group; may be repeated', collect);

export const verboseOption = (): Option => new Option('--verbose', "show each finding's evidence and advice in full");

/** `-n` and `-l` */
export const withScopeOptions = (command: Command): Command =>
  command
    .option('-n, --namespace <name>', 'only the DaemonSets of this namespace', parseNamespace)
    .option('-l, --selector <selector>', 'only the DaemonSets with these labels', parseSelector)
    .addOption(new Option('-A, --all-namespaces', 'the default; accepted as in kubectl').conflicts('namespace'));

const withDumpOptions = (command: Command): Command =>
  command
    .addOption(
      new Option(
        '-f, --filename <path>',
        'judge a dump: a file, a folder, an archive, or - for standard input; may be repeated',
      )
        .argParser(collect)
        .conflicts(['kubeconfig', 'context', 'as', 'asGroup']),
    )
    .option(
      '--now <time>',
      'judge as of this time (default: now; for a dump, an estimate of when it was taken)',
      parseTime,
    );

/** A live cluster or a dump. */
export const withSourceOptions = (command: Command): Command => withDumpOptions(withClusterOptions(command));

export const withScanOptions = (command: Command): Command =>
  withSettingsOptions(withDumpOptions(withScopeOptions(withClusterOptions(command))), 'reads', 'filename');
