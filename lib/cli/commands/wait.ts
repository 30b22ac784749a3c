import { Option } from 'commander';
import { printableJson } from '../../base/printable.ts';
import { MINUTE_MS } from '../../base/time.ts';
import { clientOf, connectionTo } from '../../kubernetes/connect.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { settingsFrom } from '../../pipeline/settings.ts';
import { targetOf } from '../../scan/scan.ts';
import { formatDuration } from '../../settings/fields.ts';
import { waitReportOf } from '../../wait/report.ts';
import { explainRefusal, heartbeatsIn, readerOf, waitFor } from '../../wait/wait.ts';
import { statusOf } from '../exit.ts';
import { addDaemonSet, parseTimeout, verboseOption, withClusterOptions } from '../options.ts';
import { progress } from '../progress.ts';
import type { Register } from '../register.ts';
import { withSettingsOptions } from '../settings-file.ts';
import { waitText } from '../wait.ts';
import { screenOf } from '../wrap.ts';

interface WaitOptions extends KubeconfigChoice {
  timeout?: number;
  config?: string;
  verbose?: boolean;
  output: 'text' | 'json';
}

const DEFAULT_TIMEOUT_MS = 30 * MINUTE_MS;

// It changes nothing, so Ctrl-C is left to end the process, with the status of the signal.
async function wait(ids: readonly string[], options: WaitOptions): Promise<number> {
  const { timeout = DEFAULT_TIMEOUT_MS } = options;
  const settings = settingsFrom(options.config);
  const connection = await connectionTo(options);
  const api = clientOf(connection);
  await api.setClock();

  const ports = { read: readerOf(api), readHeartbeats: () => heartbeatsIn(api), now: api.clock.now, progress };
  const outcomes = await waitFor(ids, settings, timeout === 0 ? Infinity : timeout, ports).catch(explainRefusal);
  const target = targetOf(options, connection.pinned);
  const report = waitReportOf(outcomes, api.clock.now(), target);
  const view = { ...screenOf(process.stdout), target, verbose: options.verbose };
  console.log(options.output === 'json' ? printableJson(report) : waitText(report, view));
  return statusOf(report.result === 'proven');
}

export const waitCommand: Register = (program, finish) => {
  withSettingsOptions(withClusterOptions(program.command('wait')), 'reads')
    .description('wait until the current template of each DaemonSet has proved itself, and fail as soon as one is bad')
    .argument('<namespace/daemonset...>', 'the DaemonSets that were deployed', addDaemonSet)
    .option(
      '--timeout <duration>',
      `how long to wait in all; 0 is for ever (default: ${formatDuration(DEFAULT_TIMEOUT_MS)})`,
      parseTimeout,
    )
    .addOption(new Option('-o, --output <format>', 'how to print it').choices(['text', 'json']).default('text'))
    .addOption(verboseOption())
    .action(async (ids: string[], options: WaitOptions) => finish(await wait(ids, options)));
};
