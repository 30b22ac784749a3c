import { expect, test } from '@jest/globals';
import { printable, printableJson } from '../../lib/base/printable.ts';
import { plain } from '../../lib/cli/colour.ts';
import { daemonSetText, placementText } from '../../lib/cli/explain.ts';
import { tableOf } from '../../lib/cli/scan/table.ts';
import { pageOf } from '../../lib/html/scan-page.ts';
import { explainDaemonSet, explainPlacement } from '../../lib/scan/explain/explanation.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { daemonSet, node, refusal, unreadyPod, waiting } from '../builders/objects.ts';
import { viewOf } from '../coverage/verdicts.ts';
import { anUnrulyScan, aScan, UNRULY } from '../scan/scans.ts';
import { run } from '../support/run.ts';

const view = { paint: plain, width: Infinity, target: {} };
const scanResult = anUnrulyScan();
const id = `kube-system/agent${UNRULY}`;

test.each([
  { form: 'the table', print: () => tableOf(reportOf(scanResult), view) },
  { form: 'the verbose table', print: () => tableOf(reportOf(scanResult), { ...view, verbose: true }) },
  { form: 'JSON', print: () => printableJson(reportOf(scanResult)) },
  { form: 'HTML', print: () => pageOf(reportOf(scanResult), scanResult) },
  { form: "a DaemonSet's explanation", print: () => daemonSetText(explainDaemonSet(scanResult, id), plain) },
  {
    form: "a finding's explanation",
    print: () => placementText(explainPlacement(scanResult, id, `bare${UNRULY}`), plain),
  },
  { form: "a skip's explanation", print: () => placementText(explainPlacement(scanResult, id, 'tainted'), plain) },
])('control characters from the cluster are spelt out in $form', ({ print }) => {
  expect(print()).toContain('\\u001b[2J\\u202e');
  expect(print().replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});

test("a pod's Events and its termination message stay text", () => {
  const lastState = { terminated: { exitCode: 1, message: `ended ${UNRULY}` } };
  const message = `secret "${UNRULY.replace('"', '')}" not found\r\nNo findings.`;
  const scan = aScan(
    viewOf([
      ...[daemonSet(), node('a'), node('b')],
      unreadyPod('a', { container: waiting('ContainerCreating') }),
      unreadyPod('b', { container: { ...waiting('CrashLoopBackOff'), lastState } }),
      { ...refusal(message), involvedObject: { kind: 'Pod', uid: 'agent-a' }, type: 'Warning', reason: 'FailedMount' },
    ]),
  );
  const explanations = ['a', 'b'].map((name) => placementText(explainPlacement(scan, 'ns/agent', name), plain));
  const page = pageOf(reportOf(scan), scan);

  for (const text of [tableOf(reportOf(scan), view), ...explanations, page]) {
    expect(text).toContain('\\u001b[2J\\u202e');
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(text).not.toMatch(/^No findings/m);
  }
  expect(page).not.toContain('<img');
});

test('a copied command hands text from the cluster to kubectl, and the shell runs none of it', async () => {
  const lines = placementText(explainPlacement(scanResult, id, 'tainted'), plain).split('\n');
  const command = lines.find((line) => line.startsWith('  kubectl '));
  const { stdout } = await run(['sh', '-c', `kubectl() { printf '%s\\n' "$@"; }\n${command}`]);
  const words = stdout.trimEnd().split('\n');

  expect(words).toContain(`daemonset/agent${printable(UNRULY)}`);
  expect(JSON.parse(words.at(-1))[0].value[0]).toMatchObject({ key: UNRULY, value: UNRULY });
});
