import type { FleetCluster } from '../../fleet/file.ts';
import { inAccountOf, onEachStack, roleAdvice } from '../../fleet/stacks.ts';
import { targetNamed, type CommandTarget } from '../../kubernetes/cluster-flags.ts';
import { SEVERITIES } from '../../scan/findings.ts';
import { listFindings, publicFindings, type FindingsList, type FindingsQuery } from '../../stack/findings.ts';
import type { Cell } from '../columns.ts';
import { findingsListText, PIPED_WIDTH } from '../stack/findings.ts';
import type { StackListOptions } from '../stack/stack.ts';
import { screenOf } from '../wrap.ts';
import { fleetText, jsonOf, warnOfFailures, worstStatus, type Layout } from './output.ts';

function cells({ health, approvals, active, controls }: FindingsList): Cell[] {
  const counts = SEVERITIES.map((severity): Cell => {
    const count = active.filter((finding) => finding.severity === severity).length;
    return { text: `${count}`, tone: count > 0 ? severity : 'faint' };
  });
  return [
    { text: health.state, tone: health.state === 'current' ? 'good' : 'critical' },
    ...counts,
    `${approvals.length}`,
    controls.some(({ kind }) => kind === 'pause') ? { text: 'yes', tone: 'warning' } : 'no',
  ];
}

const targetOf = ({ name, context, config }: FleetCluster): CommandTarget => ({
  ...(context === undefined ? targetNamed(name) : { context }),
  config,
});

export async function fleetFindings(
  file: string,
  options: FindingsQuery & StackListOptions & { verbose?: boolean },
): Promise<number> {
  const outcomes = await onEachStack(file, async (deployment) => {
    const result = await listFindings(options, deployment);
    return { isClean: result.isClean, result };
  });
  const screen = screenOf(process.stdout, PIPED_WIDTH);
  const layout: Layout<FindingsList, FleetCluster> = {
    headings: ['Pipeline', ...SEVERITIES, 'Requests', 'Paused'],
    cells,
    details: (list, cluster) => [
      findingsListText(list, {
        ...screen,
        target: targetOf(cluster),
        verbose: options.verbose,
        onStack: (command) => [...roleAdvice(cluster), inAccountOf(cluster, command)],
      }),
    ],
  };
  const fieldsOf = (list: FindingsList, cluster: FleetCluster) => publicFindings(list, targetOf(cluster));
  console.log(options.output === 'json' ? jsonOf(outcomes, fieldsOf) : fleetText(outcomes, layout, screen.paint));
  if (options.output !== 'table') warnOfFailures(outcomes);
  return worstStatus(outcomes);
}
