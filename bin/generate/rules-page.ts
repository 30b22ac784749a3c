import { marks } from '../../lib/coverage/marks.ts';
import { PASSING_TAINTS } from '../../lib/coverage/passing-taints.ts';
import type { Rule } from '../../lib/coverage/rule.ts';
import { rules } from '../../lib/coverage/rules/index.ts';
import { formatDuration } from '../../lib/settings/fields.ts';
import { code, generatedFrom, list, paragraphs } from './markdown.ts';

const section = ({ name, summary, causes, severity, graceMs }: Rule) =>
  paragraphs(
    `### ${name}`,
    [summary, graceMs > 0 && `Grace: ${formatDuration(graceMs)}.`, severity && `Severity: ${code(severity)}.`]
      .filter(Boolean)
      .join(' '),
    list(Object.entries(causes).map(([cause, meaning]) => `${code(cause)}: ${meaning}`)),
  );

const rulesOver = (...scopes: Rule['scope'][]) =>
  paragraphs(...rules.filter(({ scope }) => scopes.includes(scope)).map(section));

const taintsOf = (phase: string) =>
  PASSING_TAINTS.filter((taint) => taint.phase === phase)
    .map(({ key }) => code(key))
    .join(', ');

export const rulesPage = (): string => `# Rules

${generatedFrom('lib/coverage/rules and bin/generate/rules-page.ts')}

A finding is named by its rule and cause, as in \`missing/create-refused\`.

## Annotations

- \`${marks.ignore}: "true"\` on a Node or DaemonSet stops its findings. It still counts towards coverage.
- \`${marks.handsOff}: "true"\` on either keeps the findings, and stops remedies.
- \`${marks.requiredOn}: SELECTOR\` on a DaemonSet requires it on the nodes that match, or if empty on all.

Put them in the manifests, since Flux reverts what kubectl sets. A value that cannot be read gives a warning.

## Severity

A finding is \`critical\` if a node lacks a DaemonSet that has the priority class \`system-node-critical\` or is named in
\`criticalDaemonSets\`. It is \`info\` if no node is affected, and otherwise a \`warning\`.

## Grace periods

A fault younger than its [grace period](settings.md#grace) is *settling*: counted, but not reported. The pipeline and
\`serve\` count from their own first sighting, and [report some faults sooner](paging.md#before-the-grace-period-ends).
Other commands go by the times on the objects. Kubernetes does not record when a label changed, a Node was deleted or
most \`NoSchedule\` taints were added, so they can report such a fault early.

## Rules for a DaemonSet on a node

Only the first rule and cause that apply are reported. The finding's ID is \`NAMESPACE/NAME@NODE\`.

${rulesOver('placement')}

## Rules for a whole DaemonSet

The ID is \`NAMESPACE/NAME:RULE\`. The pipeline applies these rules, and \`likely-gap\`, only in a sweep.

${rulesOver('daemonset', 'name')}

## Rules for a node

The ID is \`RULE@NODE\`.

${rulesOver('node')}

## Passing taints

A passing taint marks a node that is joining or leaving, and is reported only when it [lingers](#excluded).
[Name your own](settings.md#passingtaints) beside these.

- Joining: ${taintsOf('joining')}.
- Leaving: ${taintsOf('leaving')}.
`;
