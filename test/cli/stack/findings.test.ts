import { expect, test } from '@jest/globals';
import { plain } from '../../../lib/cli/colour.ts';
import { findingsListText } from '../../../lib/cli/stack/findings.ts';
import { isActive } from '../../../lib/findings/record.ts';
import { reportOf } from '../../../lib/scan/report.ts';
import { publicFindings } from '../../../lib/stack/findings.ts';
import { aDaemonSet, aNode, LONG_AGO, NOW, podsOn } from '../../builders/model.ts';
import { aScan } from '../../scan/scans.ts';

const nodes = Array.from({ length: 6 }, (_, at) => aNode(`ip-10-42-1-${at}.eu-west-1.compute.internal`));
const lost = aNode('ip-10-42-9-9.eu-west-1.compute.internal', { ready: { status: 'Unknown', since: LONG_AGO } });
const daemonSets = ['cni', 'logs', 'sensor', 'proxy'].map((name) => aDaemonSet(name));
const pods = daemonSets.flatMap((daemonSet, at) => podsOn(at < 2 ? [lost] : [...nodes, lost], daemonSet));

/** Two DaemonSets are missing on six nodes each, and a lost node strands four pods. */
const sixteen = reportOf(aScan({ nodes: [...nodes, lost], daemonSets, pods }))
  .findings.filter(({ node }) => node !== null)
  .map((finding) => ({ id: finding.id, state: 'open', openedAt: LONG_AGO, finding }));

const listOf = (records, fields = {}) => ({
  ...{ cluster: 'prod', now: NOW, health: { state: 'current' }, approvals: [], controls: [], records },
  active: records.filter(isActive).map(({ finding }) => finding),
  ...fields,
});
const target = { context: 'prod' };
const textOf = (list, view = {}) => findingsListText(list, { paint: plain, width: 80, target, ...view });
const isCommand = (line) => /^ {2}(kubectl|everynode) /.test(line);

test('sixteen findings are three incidents, each with one command, and the rest fits the terminal', () => {
  const lines = textOf(listOf(sixteen)).split('\n');

  expect(lines.at(-1)).toBe('3 open incidents, with 16 findings.');
  expect(lines.filter((line) => line.startsWith('warning'))).toHaveLength(3);
  expect(lines.filter(isCommand)).toEqual(Array(3).fill(expect.stringMatching(/ --context=prod$/)));
  expect(lines.filter((line) => line.length > 80 && !isCommand(line))).toEqual([]);
});

test('--verbose names every finding with its ID whole, on any terminal', () => {
  const words = textOf(listOf(sixteen), { verbose: true, width: 30 }).split(/\s+/);

  expect(words).toEqual(expect.arrayContaining(sixteen.map(({ id }) => id)));
});

test('an incident is escalated if one of its findings is', () => {
  const records = sixteen.map((record, at) => (at === 1 ? { ...record, state: 'escalated' } : record));

  expect(textOf(listOf(records)).match(/escalated/g)).toHaveLength(1);
});

test('a fault that no longer shows gets no command, and does not stand for one that does', () => {
  const [first, second] = sixteen;
  const proving = { ...first, recovery: 'its new pod is proving itself' };
  const ended = { ...second, state: 'resolved', resolvedAt: NOW, finding: { ...second.finding, ending: 'served' } };

  const text = textOf(listOf([ended, proving]), { width: Infinity });

  expect(text).toMatch(/open, unproven[^]*Now: its new pod is proving itself[^]*served at 2026-03-01T12:00:00Z/);
  expect(text.split('\n').filter(isCommand)).toEqual([]);
  expect(textOf(listOf([proving, second]))).toContain(`node/${second.finding.node} `);
});

test('a request is approved in the stack that was listed', () => {
  const approvals = [{ id: 'abc', state: 'pending', change: 'delete a pod', risk: 'none', expiresAt: NOW }];

  expect(textOf(listOf([], { approvals }))).toContain('\n  everynode approve abc --cluster=prod\n');
});

test('the JSON keeps every finding, and its commands name the cluster too', () => {
  const { findings } = publicFindings(listOf(sixteen), target);

  expect(findings.map(({ nextStep }) => nextStep.command)).toEqual(
    sixteen.map(({ finding }) => `${finding.nextStep.command} --context=prod`),
  );
});
