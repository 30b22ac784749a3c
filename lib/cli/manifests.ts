import { existsSync } from 'node:fs';
import { stringify } from 'yaml';
import { InputError } from '../base/errors.ts';
import { SETTINGS_FILE, STOCK_NODE_IMAGE } from '../base/names.ts';
import { printableJson } from '../base/printable.ts';
import { manifestsFor } from '../install/manifests/index.ts';
import { standaloneLifterManifests } from '../install/manifests/lifter.ts';
import { serveManifests } from '../install/manifests/serve.ts';
import { factsIn } from '../install/manifests/stack-outputs.ts';
import { withSyncWave } from '../install/manifests/sync-waves.ts';
import type { Manifest } from '../kubernetes/manifest.ts';
import { readSettingsFile, settingsFrom } from '../pipeline/settings.ts';
import type { Settings } from '../settings/settings.ts';
import { withStartup } from '../settings/startup.ts';
import { exit } from './exit.ts';

export interface StackManifestsOptions {
  config: string;
  fromSettings?: boolean;
}

export interface ManifestsOptions extends StackManifestsOptions {
  withoutStack?: boolean;
  serve?: boolean;
  startup?: boolean;
  image?: string;
  output: 'yaml' | 'json';
}

// kubectl reads YAML 1.1, in which a cluster named `no` would be a boolean.
const asYaml = (objects: readonly Manifest[]): string =>
  objects.map((each) => stringify(each, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 })).join('---\n');

const lifterBundleFor = async ({ startup }: Settings): Promise<Buffer> =>
  startup ? (await import('../install/manifests/lifter-bundle.ts')).lifterBundle() : Buffer.of();

export async function stackManifests({ config, fromSettings }: StackManifestsOptions): Promise<Manifest[]> {
  const settings = settingsFrom(config);
  const facts = fromSettings
    ? factsIn(settings)
    : await (await import('../aws/stack-outputs.ts')).requireMatchingStack(settings);
  const { forwarderBundle } = await import('../install/manifests/forwarder-bundle.ts');
  return manifestsFor(settings, facts, forwarderBundle(), await lifterBundleFor(settings));
}

async function ofStack(options: ManifestsOptions): Promise<Manifest[]> {
  if (options.image !== undefined)
    throw new InputError("--image goes with --serve or --startup. The forwarder's is the setting forwarder.nodeImage.");
  if (!options.withoutStack) return (await stackManifests(options)).map(withSyncWave);
  const settings = settingsFrom(options.config);
  return manifestsFor(settings, undefined, undefined, await lifterBundleFor(settings)).map(withSyncWave);
}

function checkImage(image: string): void {
  if (!/^\w[-\w.:/@]*$/.test(image)) throw new InputError(`--image takes an image such as ${STOCK_NODE_IMAGE}.`);
}

/** What needs no stack needs no settings either. */
const optionalFile = (config: string) => (config === SETTINGS_FILE && !existsSync(config) ? undefined : config);

async function ofLifter({ config, image }: ManifestsOptions): Promise<Manifest[]> {
  if (image !== undefined) checkImage(image);
  const given = withStartup(settingsFrom(optionalFile(config)));
  const settings = { ...given, forwarder: { ...given.forwarder, image: image ?? given.forwarder.image } };
  return standaloneLifterManifests(settings, await lifterBundleFor(settings)).map(withSyncWave);
}

async function ofServer({ config, image = STOCK_NODE_IMAGE }: ManifestsOptions): Promise<Manifest[]> {
  checkImage(image);
  const settings = optionalFile(config) === undefined ? undefined : readSettingsFile(config);
  const { serverBundle } = await import('./serve/bundle.ts');
  return serveManifests({ image, settings, bundle: await serverBundle() });
}

export async function manifests(options: ManifestsOptions): Promise<number> {
  const { output, serve, startup } = options;
  const items = await (serve ? ofServer : startup ? ofLifter : ofStack)(options);
  console.log(output === 'json' ? printableJson({ apiVersion: 'v1', kind: 'List', items }) : asYaml(items).trimEnd());
  return exit.clean;
}
