import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { shipped } from '../lab/prometheus.ts';
import { Workspace } from '../lab/workspace.ts';

const workspace = new Workspace();
afterAll(() => workspace.close());
const promtool = (...args) => workspace.run({ command: ['promtool', ...args] });

// Series are in promtool's notation, with a sample each minute. `1x9` is ten ones, and `0+60x9` keeps time.
const SUCCESS = 'everynode_scan_success';
const SCANNED = 'everynode_last_scan_timestamp_seconds';
const SEEING = { [SUCCESS]: '1x60', [SCANNED]: '0+60x60' };
const finding = (severity, more = '') =>
  `everynode_findings{namespace="kube-system",daemonset="cni",rule="unready",cause="crash-loop",severity="${severity}"${more}}`;

const CRITICAL = 'EverynodeCriticalFinding';
const WARNING = 'EverynodeFinding';
const EXPOSED = 'EverynodePoolExposed';
const UNSERVED = 'EverynodePoolUnserved';

const counters = (values, pool = 'spot') =>
  Object.fromEntries(
    Object.entries(values).map(([kind, samples]) => [
      `everynode_${kind}_node_seconds_total{namespace="kube-system",daemonset="cni",pool="${pool}"}`,
      samples,
    ]),
  );
// Nine nodes of twelve for 20 minutes.
const NINE_OF_TWELVE = counters({ wanted: '0+720x60', unserved: '0+540x20 10800x39', exposed: '0+540x20 10800x39' });

/** `firing` gives, by minute, all the alerts that fire then. */
const stories = [
  { story: 'a healthy cluster', series: SEEING, firing: { 1: [], 50: [] } },
  { story: 'a finding that is only info', series: { ...SEEING, [finding('info')]: '1x60' }, firing: { 50: [] } },
  {
    story: 'a critical finding that is fixed, seen by two replicas',
    series: {
      ...SEEING,
      [finding('critical', ',instance="a"')]: '40x9 stale',
      [finding('critical', ',instance="b"')]: '40x9 stale',
    },
    firing: { 1: [], 2: [CRITICAL], 9: [CRITICAL], 10: [] },
  },
  {
    story: 'a warning that is fixed',
    series: { ...SEEING, [finding('warning')]: '1x9 stale' },
    firing: { 4: [], 5: [WARNING], 10: [] },
  },
  {
    story: 'findings that end while the cluster cannot be read',
    series: {
      [SUCCESS]: '1x9 0x29 1x9',
      [SCANNED]: '0+60x9 540x29 2400+60x9',
      [finding('critical')]: '1x9 stale',
      [finding('warning')]: '1x9 stale',
    },
    firing: { 24: [CRITICAL, WARNING], 25: [CRITICAL, WARNING, 'EverynodeBlind'], 40: [] },
  },
  {
    story: 'a server that has never read the cluster',
    series: { [SUCCESS]: '0x60', [SCANNED]: '0x60' },
    firing: { 20: ['EverynodeBlind'] },
  },
  {
    story: 'a server that is gone',
    series: { [SUCCESS]: '1x9 stale', [SCANNED]: '0+60x9 stale' },
    firing: { 19: [], 20: ['EverynodeAbsent'] },
  },
  {
    story: 'one cluster of two whose server is gone',
    series: {
      [`${SUCCESS}{cluster="a"}`]: '1x60',
      [`${SCANNED}{cluster="a"}`]: '0+60x60',
      [`${SUCCESS}{cluster="b"}`]: '1x9 stale',
      [`${SCANNED}{cluster="b"}`]: '0+60x9 stale',
      [finding('critical', ',cluster="b"')]: '1x9 stale',
    },
    firing: { 19: [CRITICAL], 20: [CRITICAL, 'EverynodeAbsent'] },
  },
  {
    story: 'a pool whose workloads run without a daemon, with no finding',
    series: { ...SEEING, ...NINE_OF_TWELVE },
    firing: { 5: [], 7: [EXPOSED], 25: [EXPOSED], 35: [] },
  },
  {
    story: 'an exposed pool that then gets a finding, which outlasts the exposure',
    series: { ...SEEING, ...NINE_OF_TWELVE, [finding('warning', ',pool="spot"')]: '_x15 1x24 stale' },
    firing: { 7: [EXPOSED], 16: [EXPOSED], 22: [EXPOSED], 39: [EXPOSED], 46: [EXPOSED], 57: [] },
  },
  {
    story: 'an exposed pool whose finding comes first, and is fixed',
    series: { ...SEEING, ...NINE_OF_TWELVE, [finding('warning', ',pool="spot"')]: '_x2 1x17 stale' },
    firing: { 6: [], 7: [WARNING], 19: [WARNING], 20: [], 27: [], 40: [] },
  },
  {
    story: 'a pool on which nothing starts for want of a daemon',
    series: { ...SEEING, ...counters({ wanted: '0+720x60', unserved: '0+720x60', exposed: '0x60' }) },
    firing: { 5: [], 7: [UNSERVED] },
  },
  {
    story: 'nodes that live five minutes, and whose daemon takes 30 seconds to start',
    series: { ...SEEING, ...counters({ wanted: '0+720x60', unserved: '0+72x60', exposed: '0+72x60' }) },
    firing: { 7: [], 50: [] },
  },
  {
    story: 'a pool whose only node lives a minute, and is starting for most of it',
    series: { ...SEEING, ...counters({ wanted: '0 60x59', unserved: '0 45x59', exposed: '0 45x59' }) },
    firing: { 7: [], 14: [] },
  },
  {
    story: 'an exposed pool whose counters stand still while the cluster cannot be read',
    series: {
      [SUCCESS]: '1x9 0x29 1x20',
      [SCANNED]: '0+60x9 540x29 2400+60x20',
      ...counters({ wanted: '0+720x9 6480x29 7200+720x20', unserved: '0+540x9 4860x50', exposed: '0+540x9 4860x50' }),
    },
    firing: { 9: [EXPOSED], 39: [EXPOSED, 'EverynodeBlind'], 41: [] },
  },
  {
    story: 'a rule that keeps failing',
    series: { ...SEEING, everynode_unjudged_subjects: '2x60' },
    firing: { 14: [], 15: ['EverynodeCannotJudge'] },
  },
];

test('promtool accepts the rules, and each of them fires in some story', async () => {
  const { groups } = parse(readFileSync(shipped('rules.yaml'), 'utf8'));

  expect(await promtool('check', 'rules', shipped('rules.yaml'))).toMatchObject({ status: 0 });
  expect(new Set(stories.flatMap(({ firing }) => Object.values(firing).flat()))).toEqual(
    new Set(groups.flatMap(({ rules }) => rules.map(({ alert }) => alert))),
  );
});

function testRules(series, expectations) {
  const unit = {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({ series: name, values })),
    ...expectations,
  };
  const file = workspace.write('unit.json', JSON.stringify({ rule_files: [shipped('rules.yaml')], tests: [unit] }));
  return promtool('test', 'rules', file);
}

test.each(stories)('$story', async ({ series, firing }) => {
  const promql_expr_test = Object.entries(firing).map(([minute, alerts]) => ({
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: `${minute}m`,
    exp_samples: alerts.map((alert) => ({ labels: `{alertname="${alert}"}`, value: 1 })),
  }));

  expect(await testRules(series, { promql_expr_test })).toMatchObject({ status: 0, stderr: '' });
});

test('the alerts name the pool, and spare the healthy one beside it', async () => {
  const healthy = counters({ wanted: '0+60000x60', unserved: '0x60', exposed: '0x60' }, 'general');
  const series = { ...SEEING, ...NINE_OF_TWELVE, ...healthy, [finding('critical', ',pool="spot"')]: '_x8 9x50' };
  const { rules } = parse(readFileSync(shipped('rules.yaml'), 'utf8')).groups[0];
  const expected = (alertname, summary, labels) => ({
    alertname,
    eval_time: '10m',
    exp_alerts: [
      {
        exp_labels: { namespace: 'kube-system', daemonset: 'cni', pool: 'spot', ...labels },
        exp_annotations: { ...rules.find(({ alert }) => alert === alertname).annotations, summary },
      },
    ],
  });
  const alert_rule_test = [
    expected(EXPOSED, 'Workloads on pool spot run without kube-system/cni', { severity: 'warning' }),
    expected(CRITICAL, 'kube-system/cni is failing nodes in pool spot: unready/crash-loop', {
      severity: 'critical',
      rule: 'unready',
      cause: 'crash-loop',
    }),
  ];

  expect(await testRules(series, { alert_rule_test })).toMatchObject({ status: 0, stderr: '' });
});
