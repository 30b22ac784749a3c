import { expect, test } from '@jest/globals';
import { stepWithClusterFlags } from '../../lib/cli/cluster-flags.ts';
import { mapDataOf } from '../../lib/cli/html/map-data.ts';
import { reportOf } from '../../lib/cli/scan/report.ts';
import { aScan } from './scans.ts';

test('a suggested command acts on the same cluster, as the same user', () => {
  const step = { advice: 'Label it.', command: ['kubectl', 'label', 'node/a', '--', 'a=b'] };

  expect(stepWithClusterFlags(step, { context: 'prod', as: 'sam', asGroup: ['net', 'ops'] }).command.join(' ')).toBe(
    'kubectl label node/a --context=prod --as=sam --as-group=net --as-group=ops -- a=b',
  );
});

test("the page's explain command acts on the same cluster, as the same user", () => {
  const scan = aScan({});

  const { explainFlags } = mapDataOf(reportOf(scan), scan, { context: 'prod', as: 'sam', asGroup: ['net ops'] });

  expect(explainFlags).toEqual(['--context=prod', '--as=sam', "'--as-group=net ops'"]);
});
