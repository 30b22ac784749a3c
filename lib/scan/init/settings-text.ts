import { stringify } from 'yaml';
import { printable } from '../../base/printable.ts';
import { countOf, indented, paragraphs } from '../../base/wording.ts';
import type { DraftEntry } from '../../coverage/draft.ts';
import { writeLabelSelector } from '../../coverage/label-selector.ts';
import type { NodeGroup } from '../../coverage/node-groups.ts';
import { isNodeAgent } from '../../coverage/predicates.ts';
import { isCritical } from '../../coverage/service.ts';
import type { SlackSettings } from '../../settings/slack.ts';
import type { ScanResult } from '../scan.ts';
import { describeSkips, type DaemonSetDraft } from './drafts.ts';
import type { ClusterIdentity } from './identity.ts';

/** On one line, whatever the cluster put in the text: a second line would be read as a setting. */
const comment = (text: string): string => `# ${printable(text)}`;

const scalar = (text: string): string => stringify(text, { lineWidth: 0, blockQuote: false }).trimEnd();

const PLACEHOLDER = 'my-cluster';

const nameLines = ({ name, uid }: ClusterIdentity) => [
  name === undefined
    ? "# Nothing gave the cluster's name, so put it here. The stack is named after it."
    : '# The stack is named after it.',
  `cluster: ${scalar(name ?? PLACEHOLDER)}`,
  ...(uid === undefined
    ? []
    : [
        '# The UID of kube-system, so that no command takes these settings for another cluster.',
        `clusterUid: ${scalar(uid)}`,
      ]),
];

const slackLines = ({ secret, channel }: SlackSettings) => [
  'slack:',
  ...indented([`channel: ${scalar(channel)}`, "# Holds the bot's token, in Secrets Manager.", `secret: ${secret}`]),
];

const LEAVES_MANIFESTS = [
  '# So that no function of the stack can administer the cluster. The manifests are left to "everynode install".',
  'applyManifests: false',
];

function eksLines({ name, eks }: ClusterIdentity): string[] {
  if (!eks)
    return [
      '# Nothing showed this to be an EKS cluster. If it is one, uncomment this.',
      '# eks: {applyManifests: false}',
    ];
  const naming =
    eks.name !== undefined && eks.name !== name
      ? ['# As EKS spells it.', `name: ${scalar(eks.name)}`]
      : ['# If EKS knows the cluster by another name than the one above, add name: NAME.'];
  return ['eks:', ...indented([...naming, ...LEAVES_MANIFESTS])];
}

function criticalLines(drafts: readonly DaemonSetDraft[], { settings }: ScanResult): string[] {
  const daemonSets = drafts.map(({ daemonSet }) => daemonSet);
  const critical = daemonSets.filter((each) => isCritical(each, settings)).map(({ id }) => `- ${scalar(id)}`);
  const agents = daemonSets
    .filter((each) => !isCritical(each, settings) && isNodeAgent(each))
    .map(({ id }) => comment(`- ${id}`));
  return [
    '# A node that lacks one of these is a critical finding, and the remedy cordon-node may be applied to it.',
    '# Those of priority system-node-critical are listed. Other node agents are commented out.',
    ...(critical.length > 0 ? ['criticalDaemonSets:'] : ['# criticalDaemonSets:']),
    ...indented([...critical, ...agents]),
  ];
}

const EXCUSES_POOL = 'The next line excuses the served nodes of the pool too. To excuse only these, label them.';

function entryLines(draft: DaemonSetDraft, { nodes, except, undecided }: DraftEntry, scan: ScanResult): string[] {
  const { daemonSet } = draft;
  const amongServed = new Set(draft.amongServed);
  const item = ({ selector }: NodeGroup) => `- ${scalar(writeLabelSelector(selector))}`;
  const exceptions = [
    ...except.flatMap((group) => [comment(describeSkips(daemonSet, group.nodes, scan)), item(group)]),
    ...undecided.flatMap((group) => [
      comment(
        `DECIDE: ${describeSkips(daemonSet, group.nodes, scan)}${group.nodes.some((node) => amongServed.has(node)) ? `. ${EXCUSES_POOL}` : ''}`,
      ),
      group.selector.length > 0
        ? `# ${item(group)}`
        : comment('No label sets these apart. To excuse them, give them one and add it here.'),
    ]),
  ];
  return [
    `- daemonSet: ${scalar(daemonSet.id)}`,
    ...indented([
      ...(nodes.length > 0 ? [`nodes: ${scalar(writeLabelSelector(nodes))}`] : []),
      ...(exceptions.length > 0 ? ['except:', ...indented(exceptions)] : []),
    ]),
  ];
}

function draftLines(draft: DaemonSetDraft, scan: ScanResult): string[] {
  const { daemonSet, entries, indistinct, decisions } = draft;
  if (entries.length > 0) return entries.flatMap((entry) => entryLines(draft, entry, scan));
  const why =
    indistinct.length > 0
      ? `no label tells ${countOf(indistinct.length, 'node')} that it skips from those that it serves`
      : 'its template selects nodes by their names, or selects none';
  return [comment(`${daemonSet.id} is left out: ${why}.`), ...decisions.map((line) => comment(`DECIDE: ${line}`))];
}

const requiredSection = (drafts: readonly DaemonSetDraft[], scan: ScanResult): string[] => [
  '# DaemonSets that must exist, and the nodes that each must serve. One with several entries must meet them all.',
  '# A gap marked DECIDE is a finding until you close it, or excuse it by uncommenting the line below the mark.',
  'required:',
  ...indented(drafts.flatMap((draft) => draftLines(draft, scan))),
];

export function settingsText(identity: ClusterIdentity, drafts: readonly DaemonSetDraft[], scan: ScanResult): string {
  const { poolLabels, slack } = scan.settings;
  const sections = [
    ['# Settings of everynode, drafted by "everynode init". docs/settings.md describes the others.', 'version: 1'],
    nameLines(identity),
    ['# The pipeline changes nothing until this says enforce.', 'mode: observe'],
    eksLines(identity),
    slack ? slackLines(slack) : [],
    poolLabels.length > 0 ? ['poolLabels:', ...indented(poolLabels.map((key) => `- ${scalar(key)}`))] : [],
    criticalLines(drafts, scan),
    requiredSection(drafts, scan),
  ];
  return `${paragraphs(sections)}\n`;
}
