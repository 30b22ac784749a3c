import { InputError } from '../../config/input-error.ts';
import { isSettling } from '../../coverage/fault.ts';
import { columns, headings } from '../columns.ts';
import { exit } from '../exit.ts';
import type { Register } from '../register.ts';
import { survey, withSurveyOptions, type SurveyOptions } from '../survey.ts';

async function explain(daemonSetId: string, nodeName: string | undefined, options: SurveyOptions): Promise<number> {
  const { fleet, faults, now } = await survey(options);
  const placements = fleet.placementsOf(daemonSetId).filter((each) => [undefined, each.nodeName].includes(nodeName));
  if (!fleet.daemonSetIds().includes(daemonSetId)) throw new InputError(`found no DaemonSet ${daemonSetId}`);
  if (placements.length === 0) throw new InputError(`found no node ${nodeName ?? ''}`);

  const rows = placements.map((placement) => ({
    ...placement,
    fault: faults.find((fault) => fault.daemonSetId === daemonSetId && fault.nodeName === placement.nodeName),
  }));
  const cells = rows.map((row) => [row.nodeName, row.eligibility?.kind ?? 'gone', row.fault?.summary ?? '']);
  console.log(columns([headings('NODE', 'ELIGIBILITY', 'FAULT'), ...cells]).join('\n'));
  return rows.some(({ fault }) => fault && !isSettling(fault, now)) ? exit.unfinished : exit.clean;
}

export const explainCommand: Register = (program, finish) => {
  withSurveyOptions(program.command('explain'))
    .description('show why a DaemonSet is, or is not, on a node')
    .argument('<namespace/daemonset>')
    .argument('[node]', 'without it, every node, grouped by outcome')
    .action(async (id: string, node: string | undefined, options: SurveyOptions) =>
      finish(await explain(id, node, options)),
    );
};
