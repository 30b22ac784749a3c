import { rules } from '../../lib/coverage/rules/index.ts';
import { generatedFrom, paragraphs } from './markdown.ts';
import { fieldsOf, listOf, meaningOf, settingsUnder, type Schema, type Setting } from './settings-list.ts';

/** What a newcomer has a reason to set, with all that lies under it. Any other setting is on the advanced page. */
export const COMMON_SETTINGS: readonly string[] = [
  ...[
    'version',
    'cluster',
    'clusterUid',
    'mode',
    'criticalDaemonSets',
    'poolLabels',
    'grace',
    'required',
    'passingTaints',
  ],
  ...['startup.daemonSets', 'startup.strict', 'startup.deadline'],
  ...['remedies.policies', 'remedies.daemonSets', 'drain.policy', 'drain.keep'],
  ...['slack.secret', 'slack.channel', 'slack.approvals', 'pagerduty.secret', 'pagerduty.region'],
  ...['alertmanager.urls', 'alertmanager.secret', 'monitoring.emails', 'monitoring.topic'],
  ...['eks.name', 'eks.applyManifests', 'vpc', 'forwarder.nodeImage', 'forwarder.nodeSelector'],
];

const SOURCE = generatedFrom('lib/settings and bin/generate/settings-page.ts');

const isCommon = ({ path }: Setting) =>
  COMMON_SETTINGS.some((common) => path === common || path.startsWith(`${common}.`) || path.startsWith(`${common}[`));

// The page of the rules gives each one's grace period, so one line stands for them all.
const isGraceOfRule = ({ path }: Setting) => rules.some(({ name }) => path === `grace.${name}`);
const GRACE_OF_RULE =
  'Set `grace.RULE` for any of the [rules](rules.md), where the defaults are. Two cases have their own:';

function partsOf(schema: Schema) {
  const all = fieldsOf(schema).map((setting) => ({ setting, under: settingsUnder(setting) }));
  return {
    general: all.filter(({ under }) => under.length === 0).map(({ setting }) => setting),
    sections: all
      .filter(({ under }) => under.length > 0)
      .map(({ setting, under }) => ({
        setting,
        common: under.filter((each) => isCommon(each) && !isGraceOfRule(each)),
        advanced: under.filter((each) => !isCommon(each)),
      })),
  };
}

const linkTo = (page: string, { path }: Setting, text = path) => `[${text}](${page}.md#${path.toLowerCase()})`;

export function settingsPage(schema: Schema): string {
  const { general, sections } = partsOf(schema);
  const { here = [], elsewhere = [] } = Object.groupBy(sections, ({ common }) =>
    common.length > 0 ? 'here' : 'elsewhere',
  );
  const texts = here.map(({ setting, common, advanced }) =>
    paragraphs(
      `## ${setting.path}`,
      [
        meaningOf(setting),
        setting.path === 'grace' && GRACE_OF_RULE,
        advanced.length > 0 && `(${linkTo('advanced-settings', setting, 'More')})`,
      ]
        .filter(Boolean)
        .join(' '),
      listOf(common),
    ),
  );
  return `# Settings

${SOURCE}

One YAML or JSON file describes one cluster, and [\`everynode init\`](expectations.md#everynode-init) drafts it.

\`\`\`yaml
# yaml-language-server: $schema=node_modules/everynode/schemas/settings.json
version: 1
cluster: prod-eu
required:
  - daemonSet: security/sensor
grace:
  missing: 1m
\`\`\`

[Commands](start.md#which-settings-a-command-uses) and the CDK app read \`./everynode.yaml\`. Name another with \`--config\`,
or for \`cdk\` with \`-c settings=FILE\`. An unknown or invalid setting is refused, as is a file above 256 KiB. A duration is written as \`30s\`,
\`1h30m\` or \`7d\`. A required setting is needed only where its section is given.

[Advanced settings](advanced-settings.md) has those that few people change, among them ${elsewhere.map(({ setting }) => linkTo('advanced-settings', setting)).join(', ')}.

${paragraphs(listOf(general.filter(isCommon)), ...texts)}
`;
}

export function advancedSettingsPage(schema: Schema): string {
  const { general, sections } = partsOf(schema);
  const texts = sections
    .filter(({ advanced }) => advanced.length > 0)
    .map(({ setting, common, advanced }, index, all) =>
      paragraphs(
        `## ${setting.path}`,
        common.length === 0 && meaningOf(setting),
        listOf(
          advanced,
          all.slice(0, index).flatMap((earlier) => earlier.advanced),
        ),
      ),
    );
  return `# Advanced settings

${SOURCE}

These add to the [common settings](settings.md), in the same file.

${paragraphs(listOf(general.filter((setting) => !isCommon(setting))), ...texts)}
`;
}
