// Which settings a command goes by, and the line on standard error that says so.

import { existsSync, statSync } from 'node:fs';
import type { Command } from 'commander';
import { InputError } from '../base/errors.ts';
import { SETTINGS_FILE } from '../base/names.ts';
import { connectionTo } from '../kubernetes/connect.ts';
import type { KubeconfigChoice, KubeconfigConnection } from '../kubernetes/kubeconfig.ts';
import { settingsFrom } from '../pipeline/settings.ts';
import {
  namesakeError,
  ownershipByName,
  ownershipByUid,
  ownershipOf,
  settingsHere,
  type Ownership,
} from '../scan/whose-settings.ts';
import type { Settings } from '../settings/settings.ts';
import { progress } from './progress.ts';

const HERE = `./${SETTINGS_FILE}`;

/** What a command does with the cluster. One that `watches` only reads, and outlasts a cluster that does not answer. */
export type Use = 'reads' | 'watches' | 'changes';

export interface SettingsChoice extends KubeconfigChoice {
  /** `false` for --no-config. */
  config?: string | false;
}

interface Chosen {
  config?: string;
  connection?: KubeconfigConnection;
}

export const sayUsing = (cluster: string): void => progress(`Using ${HERE}, the settings of ${cluster}.`);

const otherThan = ({ context }: KubeconfigConnection) => `the context ${context} is another cluster`;

/** A file that was named is used, unless the cluster's UID shows a mistake. */
export async function checkNamed(config: string, choice: KubeconfigChoice, use: Use): Promise<Chosen> {
  // A pipe can be read only once.
  if (config.startsWith('/dev/') || !statSync(config, { throwIfNoEntry: false })?.isFile()) return { config };
  const settings = settingsFrom(config);
  if (settings.clusterUid === undefined) return { config };

  const connection = await connectionTo(choice);
  const ownership = await ownershipByUid(settings, connection).catch(unlessWatching(use, 'unknown'));
  if (ownership === 'other') {
    const problem = `${config} is for ${settings.cluster}, and ${otherThan(connection)}`;
    const advice = `Choose its --context or, if ${settings.cluster} was rebuilt, remove clusterUid from the file.`;
    if (use === 'changes') throw new InputError(`${problem}. ${advice}`);
    progress(`Warning: ${problem}.`);
  }
  return { config, connection };
}

const unlessWatching = (use: Use, instead: Ownership) => (error: unknown) => {
  if (use === 'watches') return instead;
  throw error;
};

async function checkFound(settings: Settings, choice: KubeconfigChoice, use: Use): Promise<Chosen> {
  const { cluster } = settings;
  const connection = await connectionTo(choice);
  const { context, contexts } = connection;
  const byName = ownershipByName(settings, context, contexts);
  const ownership = await ownershipOf(settings, connection).catch(unlessWatching(use, byName));
  const doubt = `nothing shows that the context ${context} is that cluster`;

  if (ownership === 'namesake') throw namesakeError(settings, connection);
  if (ownership === 'own') {
    sayUsing(cluster);
  } else if (use === 'changes') {
    throw new InputError(
      ownership === 'other'
        ? `${HERE} is for ${cluster}, and ${otherThan(connection)}. Choose its --context, or add --no-config.`
        : `${HERE} is for ${cluster}, and ${doubt}. If it is, add --config ${SETTINGS_FILE}. If not, add --no-config.`,
    );
  } else if (ownership === 'other') {
    progress(`Not using ${HERE}: it is for ${cluster}, and ${otherThan(connection)}.`);
    return { connection };
  } else {
    progress(`Using ${HERE}, the settings of ${cluster}, but ${doubt}. If it is not, add --no-config.`);
  }
  return { config: SETTINGS_FILE, connection };
}

function findSettings(): Settings | undefined {
  const settings = settingsHere();
  if (!settings && existsSync('everynode.yml')) progress(`Not using ./everynode.yml: rename it to ${SETTINGS_FILE}.`);
  return settings;
}

export async function chooseSettings({ config, ...choice }: SettingsChoice, use: Use): Promise<Chosen> {
  if (config !== undefined) return config === false ? {} : checkNamed(config, choice, use);
  const settings = findSettings();
  return settings ? checkFound(settings, choice, use) : {};
}

function chooseForDump({ config }: SettingsChoice): Chosen {
  if (config !== undefined) return config === false ? {} : { config };
  const settings = findSettings();
  if (!settings) return {};
  progress(`Using ${HERE}, the settings of ${settings.cluster}. If the dump is of another cluster, add --no-config.`);
  return { config: SETTINGS_FILE };
}

/** Adds --config and --no-config. The action gets in `config` the file to go by, if any. `dump` names the option for one. */
export const withSettingsOptions = (command: Command, use: Use, dump?: string): Command =>
  command
    .option('--config <file>', `a settings file (default: ${HERE}, unless it is another cluster's)`)
    .option('--no-config', `do not read ${HERE}`)
    .hook('preAction', async () => {
      command.setOptionValue('onlyReads', use !== 'changes');
      const options = command.opts<SettingsChoice & Record<string, unknown>>();
      // Each of several contexts has settings of its own.
      if (options.allContexts ?? options.contexts) return;
      const { config, connection } =
        dump !== undefined && options[dump] ? chooseForDump(options) : await chooseSettings(options, use);
      command.setOptionValue('config', config);
      // Saves a second login. `serve` must be able to read the kubeconfig again.
      if (use !== 'watches') command.setOptionValue('connection', connection);
    });

/** For a command whose --config defaults to the file in this folder. */
export const sayingDefaultSettings = (command: Command): Command =>
  command.hook('preAction', () => {
    const isDefault = command.getOptionValueSource('config') === 'default' && !command.getOptionValue('fleet');
    if (isDefault && existsSync(SETTINGS_FILE)) sayUsing(settingsFrom(SETTINGS_FILE).cluster);
  });
