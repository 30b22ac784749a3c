import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { readSettingsFile } from '../config/settings-file.ts';
import { parseSettings, type Settings } from '../config/settings.ts';
import { isSettling } from '../coverage/fault.ts';
import { judge, type Judgement } from '../coverage/judge.ts';
import { SECOND_MS } from '../coverage/time.ts';
import { KubernetesApi } from '../kubernetes/api.ts';
import { readDump } from '../kubernetes/dump/read-dump.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { LiveCluster } from '../kubernetes/reader.ts';

export interface SurveyOptions extends KubeconfigChoice {
  filename?: string;
  now?: number;
  config?: string;
}

/** A judgement of a live cluster or a dump, without history. */
export interface Survey extends Judgement {
  now: number;
  settings: Settings;
  /** The context, or the files. */
  source: string;
  /** Plain sentences on what the input left out. */
  omissions: string[];
}

const SECOND_LOOK_AFTER_MS = 2 * SECOND_MS;

function parseTime(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError('Expected a time with its zone, such as 2026-01-31T09:00:00Z.');
}

export const withClusterOptions = (command: Command): Command =>
  command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use');

export const withSurveyOptions = (command: Command): Command =>
  withClusterOptions(command)
    .addOption(
      new Option('-f, --filename <file>', 'judge a dump instead of a live cluster; - is standard input').conflicts([
        'kubeconfig',
        'context',
      ]),
    )
    .option('--now <time>', 'judge as of this time', parseTime)
    .option('--config <file>', 'a settings file');

export const settingsFrom = (file: string | undefined): Settings =>
  parseSettings(file === undefined ? { version: 1, cluster: 'unnamed' } : readSettingsFile(file));

export async function connect(choice: KubeconfigChoice): Promise<KubernetesApi> {
  // Loaded late, because it takes longer than judging most dumps.
  const { kubeconfigConnection } = await import('../kubernetes/kubeconfig.ts');
  return new KubernetesApi(kubeconfigConnection(choice));
}

const gapsIn = ({ faults, now }: Survey) =>
  faults.filter((fault) => fault.rule === 'missing' && !isSettling(fault, now));

async function surveyLive(options: SurveyOptions, settings: Settings): Promise<Survey> {
  const cluster = new LiveCluster(await connect(options));
  const source = options.context ?? 'the current context';
  const look = async () => {
    const now = options.now ?? Date.now();
    return { ...judge(await cluster.readFleet(), settings, now), now, settings, source, omissions: [] };
  };

  const first = await look();
  const seenBefore = new Set(gapsIn(first).map(({ id }) => id));
  if (seenBefore.size === 0) return first;

  // No object records when a pod went, so one read cannot tell a gap from a pod that is being replaced.
  await sleep(SECOND_LOOK_AFTER_MS);
  const second = await look();
  for (const gap of gapsIn(second).filter(({ id }) => !seenBefore.has(id))) {
    gap.since = second.now;
    const coverage = second.coverage.find(({ name }) => name === gap.daemonSetId);
    if (coverage) coverage.settling++;
  }
  return second;
}

export async function survey(options: SurveyOptions): Promise<Survey> {
  const settings = settingsFrom(options.config);
  if (options.filename === undefined) return surveyLive(options, settings);
  const now = options.now ?? Date.now();
  return {
    ...judge(await readDump(options.filename), settings, now),
    now,
    settings,
    source: options.filename,
    omissions: [],
  };
}
