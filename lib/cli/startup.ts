import { InputError } from '../base/errors.ts';
import { printable } from '../base/printable.ts';
import { clientOf, connect, connectionTo } from '../kubernetes/connect.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import { paths } from '../kubernetes/paths.ts';
import { ifAllowed } from '../kubernetes/reader.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import type { ListenOptions } from '../serve/endpoints.ts';
import { withStartup } from '../settings/startup.ts';
import { admitByHand } from '../startup/admit.ts';
import { findLifter } from '../startup/installed.ts';
import { eventOf } from '../startup/lift.ts';
import { runLifter } from '../startup/run.ts';
import { exit } from './exit.ts';
import { keepHeapSmall } from './heap.ts';
import { chooseSettings, type SettingsChoice } from './settings-file.ts';

export type AdmitOptions = SettingsChoice;

export interface StartupOptions extends KubeconfigChoice, ListenOptions {
  config?: string;
}

export async function startup({ address, port, ...options }: StartupOptions): Promise<number> {
  keepHeapSmall();
  const settings = withStartup(settingsFrom(options.config));
  await runLifter(await connect(options), settings, { host: address === '*' ? undefined : address, port });
  return exit.clean;
}

export async function admit(nodes: readonly string[], options: AdmitOptions): Promise<number> {
  const connection = await connectionTo(options);
  const api = clientOf(connection);
  const installed = options.config ? undefined : await ifAllowed(findLifter(api));
  const settings =
    installed?.settings ??
    withStartup(settingsFrom((await chooseSettings({ ...options, connection }, 'changes')).config));
  // As kubectl prints them with -o name.
  const names = new Set(nodes.map((name) => name.replace(/^nodes?\//, '')));
  for (const name of names) {
    if (!name || !(await api.find(paths.node(name))))
      throw new InputError(`there is no node "${name}". None was opened.`);
  }

  for (const name of names) {
    const outcome = await admitByHand(name, api, settings);
    const idle = outcome.kind === 'gone' ? 'It has gone.' : `It does not have ${settings.startup.taint}:NoSchedule.`;
    console.log(printable(`${name}: ${outcome.kind === 'lifted' ? eventOf(outcome).message : idle}`));
  }
  return exit.clean;
}
