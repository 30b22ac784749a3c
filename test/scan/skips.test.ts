import { expect, test } from '@jest/globals';
import { plain } from '../../lib/cli/colour.ts';
import { daemonSetText } from '../../lib/cli/explain.ts';
import { tableOf } from '../../lib/cli/scan/table.ts';
import { explainDaemonSet } from '../../lib/scan/explain/explanation.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { daemonSet, node } from '../builders/objects.ts';
import { GPU, inPool } from '../coverage/fleets.ts';
import { viewOf } from '../coverage/verdicts.ts';
import { aScan } from './scans.ts';

test.each([
  ['a skip', { nodeSelector: GPU }],
  ['a finding', {}],
])('in %s, nodes of no pool are not counted into the pool of another', (_story, template) => {
  const scan = aScan(viewOf([daemonSet({ template }), inPool('web', 'a'), node('b'), node('c')]));

  expect(tableOf(reportOf(scan), { paint: plain, width: Infinity, target: {}, verbose: true })).toContain(
    '3 nodes (pool web; 2 in no pool)',
  );
  expect(daemonSetText(explainDaemonSet(scan, 'ns/agent'), plain)).toContain('3 nodes (pool web; 2 in no pool)');
});
