import { statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError, messageOf } from '../base/errors.ts';
import { SETTINGS_FILE } from '../base/names.ts';
import { printable } from '../base/printable.ts';
import { countOf, indented } from '../base/wording.ts';
import { clusterCommand } from '../kubernetes/cluster-flags.ts';
import { draftSettings, type DraftedSettings, type InitOptions } from '../scan/init/draft-settings.ts';
import { exit } from './exit.ts';
import { withProgress } from './progress.ts';

function create(file: string, text: string): void {
  try {
    // With `everynode init > everynode.yaml`, the shell has already made it.
    const isEmpty = statSync(file, { throwIfNoEntry: false })?.size === 0;
    writeFileSync(file, text, { flag: isEmpty ? 'a' : 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    const why = exists ? 'it exists, and init overwrites nothing. Name another file, or - to print.' : messageOf(error);
    throw new InputError(`cannot write ${file}: ${why}`, { cause: error });
  }
}

const dumpFlagsOf = ({ filename = [] }: InitOptions) => filename.flatMap((path) => ['-f', path]);

function nextSteps(file: string, { context, isEks }: DraftedSettings, options: InitOptions): string[] {
  const path = resolve(file);
  const config = path === resolve(SETTINGS_FILE) ? [] : ['--config', file];
  // The deploy is run in another folder, and perhaps after the current context has changed.
  const choice = { ...options, kubeconfig: options.kubeconfig && resolve(options.kubeconfig), context };
  return [
    `Read it, and then run: ${clusterCommand(['everynode', 'scan', ...config, ...dumpFlagsOf(options)], options)}`,
    'To deploy the stack with it, run this in a checkout of everynode:',
    `  ${clusterCommand(['npm', 'run', 'deploy', '--', '--config', path], choice)}`,
    ...(isEks ? [] : ['Outside EKS, add the credentials afterwards, as docs/deploying.md shows.']),
  ];
}

function summaryOf(file: string, { drafts, omissions }: DraftedSettings): string[] {
  const decisions = drafts.flatMap((draft) => draft.decisions);
  const required = drafts.filter(({ entries }) => entries.length > 0).length;
  const share = `${required} of ${countOf(drafts.length, 'DaemonSet')}`;
  return [
    file === '-' ? `These settings require ${share}.` : `Wrote ${file}, which requires ${share}.`,
    ...(decisions.length > 0 ? [`${countOf(decisions.length, 'likely gap')} to decide, marked DECIDE:`] : []),
    ...indented(decisions),
    ...omissions.map((text) => `Left out: ${text}`),
  ];
}

export async function init(file: string, options: InitOptions): Promise<number> {
  const drafted = await draftSettings(options, withProgress);
  if (file === '-') process.stdout.write(drafted.text);
  else create(file, drafted.text);
  const steps = file === '-' ? [] : nextSteps(file, drafted, options);
  for (const line of [...summaryOf(file, drafted), ...steps]) console.error(printable(line));
  return exit.clean;
}
