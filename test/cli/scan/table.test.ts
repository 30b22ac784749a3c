import { describe, expect, test } from '@jest/globals';
import { plain } from '../../../lib/cli/colour.ts';
import { tableOf } from '../../../lib/cli/scan/table.ts';
import { reportOf } from '../../../lib/scan/report.ts';
import { aDaemonSet, aDaemonSetWith, aNode, aStatus, LONG_AGO, NOW, podsOn, workers } from '../../builders/model.ts';
import { GPU_TAINT } from '../../builders/parts.ts';
import { aScan } from '../../scan/scans.ts';

const BRIEF = { paint: plain, width: Infinity, target: {} };
const VERBOSE = { ...BRIEF, verbose: true };

function linesOf(cluster, fields = {}, view = VERBOSE) {
  const scan = aScan(cluster, fields);
  return tableOf(reportOf(scan), { ...view, target: scan.target }).split('\n');
}
const headlines = (lines) => lines.filter((line) => /^(critical|warning|settling) /.test(line));

test('a healthy cluster takes a line for each DaemonSet, and a verdict', () => {
  const [nodes, agent] = [workers(2), aDaemonSet('agent', { status: aStatus(2) })];

  expect(linesOf({ nodes, daemonSets: [agent], pods: podsOn(nodes, agent) })).toEqual([
    'DAEMONSET          COVERED  FAULTS',
    'kube-system/agent  2 of 2   -',
    '',
    'No findings. 1 DaemonSet on 2 nodes, from cluster.json, as of 2026-03-01T12:00:00Z.',
  ]);
});

test("the worst comes first, a cause on many nodes is told once, and the controller's count stands beside ours", () => {
  const nodes = workers(40);
  const cni = aDaemonSet('cni', { priorityClass: 'system-node-critical', status: aStatus(39) });
  const lines = linesOf({ nodes, daemonSets: [aDaemonSet('agent'), cni], pods: podsOn(nodes.slice(1), cni) });

  expect(lines[1]).toMatch(/^kube-system\/cni +39 of 40 +39 of 39 /);
  expect(headlines(lines)).toEqual([
    'critical  missing/controller-stale  kube-system/cni on worker-1  (24h)',
    'warning  missing/controller-stale  kube-system/agent on 40 nodes: worker-1, worker-2, worker-3, worker-4 and 36 more  (24h)',
  ]);
});

test('a drain that began a minute ago is not a settling fault', () => {
  const nodes = [aNode('a', { held: true, createdAt: NOW - 60_000 })];

  expect(headlines(linesOf({ nodes, daemonSets: [], pods: [] }))).toEqual([]);
  expect(headlines(linesOf({ nodes: [aNode('a', { held: true })], daemonSets: [], pods: [] }))).toEqual([
    expect.stringContaining('hold-overdue/forgotten'),
  ]);
});

test('a lost node is told once, not once for each DaemonSet', () => {
  const nodes = [aNode('lost', { ready: { status: 'Unknown', since: LONG_AGO } })];
  const daemonSets = ['a', 'b', 'c'].map((name) => aDaemonSet(name));
  const pods = daemonSets.flatMap((daemonSet) => podsOn(nodes, daemonSet));

  expect(headlines(linesOf({ nodes, daemonSets, pods }))).toEqual([
    'warning  stranded/node-lost  3 DaemonSets on lost  (24h)',
  ]);
});

test('skipped nodes are counted by reason, and the table tells the values of a taint apart', () => {
  const labels = { os: 'linux' };
  const tainted = ['a', 'b'].map((value) => aNode(value, { labels, taints: [{ ...GPU_TAINT, value }] }));
  const view = { nodes: [aNode('windows'), ...tainted], daemonSets: [aDaemonSetWith({ nodeSelector: labels })] };

  expect(reportOf(aScan(view)).daemonSets[0].skips).toMatchObject([
    { by: 'taint', constraint: 'dedicated=a:NoSchedule', nodeCount: 1 },
    { by: 'taint', constraint: 'dedicated=b:NoSchedule', nodeCount: 1 },
    { by: 'node-selector', constraint: 'os=linux', nodeCount: 1 },
  ]);
  expect(linesOf(view)[1]).toContain('1 node: does not tolerate dedicated=a:NoSchedule');
  expect(linesOf(view)[2]).toContain('1 node: does not tolerate dedicated=b:NoSchedule');
});

test('many reasons to skip are cut short, and their nodes still counted', () => {
  const nodes = [...'abcdef'].map((key) => aNode(key, { taints: [{ ...GPU_TAINT, key }] }));

  expect(linesOf({ nodes })[4].trim()).toBe('3 nodes: 3 other reasons');
});

test('what is settling is shown, and is no finding', () => {
  const view = { nodes: [aNode('new', { createdAt: NOW - 10_000 })] };

  expect(reportOf(aScan(view))).toMatchObject({
    findings: [],
    settling: expect.arrayContaining([expect.objectContaining({ node: 'new', graceEndsAt: '2026-03-01T12:00:20Z' })]),
  });
  expect(headlines(linesOf(view))).toContainEqual(expect.stringMatching(/^settling +missing.* on new {2}\(10s\)$/));
});

test('all that was not looked at is named', () => {
  const view = { nodes: [aNode('lab', { ignored: true })], daemonSets: [aDaemonSet('agent', { ignored: true })] };
  const unjudged = [{ id: 'a/b@c', error: new Error('a rule broke') }];

  expect(linesOf(view, { unjudged, omissions: ['No Events.'], warnings: ['A bad selector.'] }).slice(3)).toEqual([
    'Not judged: a/b@c: a rule broke',
    'Warning: A bad selector.',
    'Left out: No Events.',
    'Ignored: 1 DaemonSet with everynode/ignore: kube-system/agent',
    'Ignored: 1 node with everynode/ignore: lab',
    '',
    expect.stringMatching(/^No findings, 1 not judged\./),
  ]);
});

test('a finding that another causes is part of its block, and repeats nothing', () => {
  const [nodes, daemonSets] = [workers(1), [aDaemonSet('agent'), aDaemonSet('cni')]];
  const report = reportOf(aScan({ nodes, daemonSets, pods: [] }));
  const [agent, cni] = report.findings;
  const findings = [{ ...agent, causedBy: cni.id, evidence: [...cni.evidence, 'Its own.'] }, cni];

  const blocks = tableOf({ ...report, findings }, VERBOSE).split('\n\n');
  const [block, ...others] = blocks.filter((each) => each.includes('missing/controller-stale'));

  expect(others).toEqual([]);
  expect(block).toMatch(/^warning .*kube-system\/cni[^]*\n {2}warning .*kube-system\/agent[^]*Its own\./);
  expect(block.split(cni.evidence[0])).toHaveLength(2);
  expect(tableOf({ ...report, findings }, BRIEF)).toMatch(
    /\n\nwarning .*kube-system\/cni.*\n {2}Why: .*\n {2}Holds up: kube-system\/agent\n {2}kubectl .*\n\n/,
  );
});

describe('without --verbose', () => {
  const unserved = { nodes: workers(40), daemonSets: [aDaemonSet('agent')], pods: [] };
  const findingIn = (lines) => lines.slice(3, lines.indexOf('', 3));

  test('a finding is a line of what, a line of why and a command', () => {
    expect(findingIn(linesOf(unserved, { target: { context: 'prod' } }, BRIEF))).toEqual([
      'warning  worker-1 is eligible for kube-system/agent, but the controller has created no pod for it. Also on 39 other nodes. (missing/controller-stale, 24h)',
      "  Why: No FailedCreate event explains the gap. The controller's cache is probably stale.",
      expect.stringMatching(/^ {2}kubectl -n kube-system annotate daemonset\/agent node\/worker-1 .* --context=prod$/),
    ]);
  });

  test('a narrow terminal wraps the words and loses none, and the command stays on one line', () => {
    const [wide, narrow] = [Infinity, 50].map((width) => findingIn(linesOf(unserved, {}, { ...BRIEF, width })));

    expect(narrow.filter(({ length }) => length > 50)).toEqual([wide.at(-1)]);
    expect(narrow.join(' ').split(/ +/)).toEqual(wide.join(' ').split(/ +/));
  });

  test('a command from a dump runs against no cluster until its context is filled in', () => {
    const lines = linesOf(unserved, { target: { filename: ['cluster.json'] } }, BRIEF);

    expect(findingIn(lines).at(-1)).toMatch(/ --context=CONTEXT$/);
    expect(lines).toContain("In the commands, replace CONTEXT with this cluster's context.");
  });
});
