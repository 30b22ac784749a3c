import { expect, test } from '@jest/globals';
import { shellCommand, wordsOfCommand } from '../../lib/base/shell.ts';
import { mapDataOf } from '../../lib/html/map-data.ts';
import { pinCommand } from '../../lib/kubernetes/cluster-flags.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { aScan, UNRULY } from '../scan/scans.ts';

const live = { kubeconfig: 'k', context: 'prod eu', as: 'sam', asGroup: ['net', 'ops'], config: 's.yaml' };
const LIVE = "--kubeconfig=k '--context=prod eu' --as=sam --as-group=net --as-group=ops";
const dump = { filename: ['a.json', 'b c'], now: 0, namespace: 'ns' };

test.each([
  ['kubectl label node/a -- a=b', live, `kubectl label node/a ${LIVE} -- a=b`],
  ["kubectl patch x -p ' -- '", { context: 'prod' }, "kubectl patch x -p ' -- ' --context=prod"],
  [
    'helm rollback logs',
    live,
    "helm rollback logs --kubeconfig=k '--kube-context=prod eu' --kube-as-user=sam --kube-as-group=net --kube-as-group=ops",
  ],
  ['everynode undrain a', { ...live, namespace: 'ns' }, `everynode undrain a ${LIVE} --config=s.yaml`],
  ['everynode explain ns/a', live, `everynode explain ns/a ${LIVE} --config=s.yaml`],
  ['everynode manifests --startup', live, 'everynode manifests --startup --config=s.yaml'],
  [
    'everynode explain ns/a',
    dump,
    "everynode explain ns/a --filename=a.json '--filename=b c' --namespace=ns --now=1970-01-01T00:00:00Z",
  ],
  ['everynode explain ns/a', { context: 'prod', noConfig: true }, 'everynode explain ns/a --context=prod --no-config'],
  ['kubectl get pods', dump, 'kubectl get pods --context=CONTEXT'],
  ['helm history logs', dump, 'helm history logs --kube-context=CONTEXT'],
  ['everynode undrain a', dump, 'everynode undrain a --context=CONTEXT'],
])('%s is pinned to %j, and only once', (command, target, pinned) => {
  expect(pinCommand(command, target)).toBe(pinned);
  expect(pinCommand(pinned, target)).toBe(pinned);
});

test('pinning keeps every word of a command, whatever it holds', () => {
  const words = ['kubectl', UNRULY, '', "it's", "''", 'a\\b', 'two\nlines'];

  expect(wordsOfCommand(pinCommand(shellCommand(words), { context: UNRULY }))).toEqual([
    ...words,
    `--context=${UNRULY}`,
  ]);
});

test("the page's explain command acts on the same cluster, as the same user", () => {
  const scan = aScan({}, { target: { context: 'prod', as: 'sam', asGroup: ['net ops'] } });

  const { explainFlags } = mapDataOf(reportOf(scan), scan, {});

  expect(explainFlags).toEqual(['--context=prod', '--as=sam', "'--as-group=net ops'"]);
});
