import { rmSync, statSync } from 'node:fs';
import { builtCli } from '../rig/built.ts';
import { GeneratedFleet, LARGEST } from '../rig/fleet.ts';
import { measured, megabytes, seconds, type Measure } from '../rig/timing.ts';

export const dumpScan: Measure = async (workspace) => {
  const [cli, file] = [await builtCli(workspace), workspace.path('dump.json')];
  async function scanOf(nodes: number) {
    await new GeneratedFleet({ ...LARGEST, nodes }).dumpTo(file);
    const run = await measured(workspace, [...cli, 'scan', '-f', file, '-o', 'json']);
    if (!JSON.parse(run.output()).daemonSets.every(({ covered }) => covered === nodes))
      throw new Error('the scan missed pods');
    return run;
  }

  const [tenth, whole] = [await scanOf(LARGEST.nodes / 10), await scanOf(LARGEST.nodes)];
  const jq = await measured(workspace, ['jq', '.items | length', file]);
  const size = megabytes(statSync(file).size / 1e6);
  rmSync(file);
  return [
    {
      measure: `\`scan -f\` of 5,000 nodes and 150,000 pods (${size}): time`,
      result: `${seconds(whole.ms)}; jq ${seconds(jq.ms)}`,
      target: 'faster than jq counting the items',
      met: whole.ms < jq.ms,
    },
    {
      measure: 'The same: memory',
      result: `${megabytes(whole.mb)}; jq ${megabytes(jq.mb)}`,
      target: 'under 400 MB',
      met: whole.mb < 400,
    },
    {
      measure: 'The same: against a tenth of that size',
      result: `${(whole.ms / tenth.ms).toFixed(1)} times ${seconds(tenth.ms)}`,
      target: 'at most 12 times',
      met: whole.ms <= 12 * tenth.ms,
    },
  ];
};
