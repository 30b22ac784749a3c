import { parse } from 'yaml';
import { InputError } from '../../base/errors.ts';
import { judge } from '../../coverage/judge.ts';
import { clusterUidOf } from '../../kubernetes/cluster-uid.ts';
import { clientOf, connectionTo } from '../../kubernetes/connect.ts';
import { parseSettings } from '../../pipeline/settings.ts';
import type { Settings } from '../../settings/settings.ts';
import { runScan, type ScanOptions, type ScanResult, type TrackProgress } from '../scan.ts';
import { draftsFor, type DaemonSetDraft } from './drafts.ts';
import { identityOf } from './identity.ts';
import { settingsText } from './settings-text.ts';

export interface InitOptions extends Pick<ScanOptions, 'kubeconfig' | 'context' | 'filename' | 'now' | 'connection'> {
  name?: string;
  poolLabel?: string[];
  /** A channel. */
  slack?: string;
}

/** Not named after the cluster, since the clusters of an account can share a Slack app. */
const SLACK_SECRET = 'everynode/slack-bot';

const settingsIn = ({ name = 'unnamed', poolLabel = [], slack: channel }: InitOptions): Settings =>
  parseSettings(
    {
      version: 1,
      cluster: name,
      poolLabels: poolLabel,
      slack: channel === undefined ? undefined : { channel, secret: SLACK_SECRET },
    },
    '--name, --pool-label and --slack',
  );

async function scanFor(options: InitOptions, settings: Settings, track: TrackProgress): Promise<ScanResult> {
  const scan = await runScan(options, track);
  if (scan.fleet.view.onlyNodes) {
    throw new InputError(
      'the dump holds only some of the nodes, and settings drafted from it would be wrong for the rest.',
    );
  }
  return { ...scan, ...judge(scan.fleet.view, settings, scan.now), settings };
}

export interface DraftedSettings {
  /** The settings file. */
  text: string;
  drafts: DaemonSetDraft[];
  omissions: string[];
  /** The kubeconfig's context that was read. A dump has none. */
  context: string | undefined;
  isEks: boolean;
}

/** Drafts settings that require the coverage that the cluster has now. */
export async function draftSettings(options: InitOptions, track: TrackProgress): Promise<DraftedSettings> {
  const settings = settingsIn(options);
  const connection = options.filename ? undefined : await connectionTo({ ...options, onlyReads: true });
  const scan = await scanFor({ ...options, connection }, settings, track);
  const context = connection?.context;
  const uid = connection && (await clusterUidOf(clientOf(connection)));
  const found = identityOf(scan.fleet.view.nodes, context);
  const drafts = draftsFor(scan);
  const text = settingsText({ ...found, uid, name: options.name ?? found.name }, drafts, scan);
  // A dump can hold names that no API server would admit.
  parseSettings(parse(text), `the settings drafted from ${scan.source}`);
  return { text, drafts, omissions: scan.omissions, context, isEks: found.eks !== undefined };
}
