import { expect, jest, test } from '@jest/globals';
import { findingOf } from '../../../lib/findings/finding.ts';
import { deliver, hookEventSchema } from '../../../lib/notify/hooks/deliver.ts';
import { aNode, judged, settingsWith } from '../../builders/model.ts';
import { ROLE } from './automation.ts';

const [fault] = judged({ nodes: [aNode('worker-1', { providerId: 'aws:///zone/i-0123456789abcdef0' })] }).faults;
const finding = findingOf(fault, []);
const news = { version: 1, cluster: 'test', eventId: 'event-1', revision: 1, at: '2026-03-01T12:00:00.000Z' };

async function delivering(fields, detail = { finding }, type = 'Finding Opened') {
  const [hook] = settingsWith({
    hooks: [{ name: 'collect', ssm: { document: 'collect', role: ROLE }, ...fields }],
  }).hooks;
  const event = hookEventSchema.parse({ 'detail-type': type, detail: { ...news, ...detail } });
  const [run, warn] = [jest.fn(), jest.fn()];
  await deliver(hook, event, run, { warn });
  return { call: run.mock.calls[0]?.[1], skipped: warn.mock.calls[0]?.[1].because };
}

test('parameters are filled from the finding', async () => {
  const { call } = await delivering({ parameters: { Id: '${instanceId}', Tags: ['${cluster}/${node}', 'fixed'] } });

  expect(call.parameters).toEqual({ Id: ['i-0123456789abcdef0'], Tags: ['test/worker-1', 'fixed'] });
});

test('only a finding that is resolved has an ending to pass on', async () => {
  const hook = { parameters: { How: '${ending}' } };
  const resolved = await delivering(hook, { finding: { ...finding, ending: 'removed' } }, 'Finding Resolved');

  expect(resolved.call.parameters).toEqual({ How: ['removed'] });
  expect(await delivering(hook)).toEqual({ call: undefined, skipped: 'there is no ending to pass to it' });
});

test.each([
  { story: 'what it was', when: { causes: ['no-room'], severities: ['critical'] }, isCalled: true },
  { story: 'what it is', when: { rules: ['missing'] }, isCalled: true },
  { story: 'what it never was', when: { rules: ['unready'] }, isCalled: false },
  { story: 'what it never was at one time', when: { causes: ['no-room'], severities: ['warning'] }, isCalled: false },
])('the end of a changed finding, for a hook that filters on $story', async ({ when, isCalled }) => {
  const end = { finding: { ...finding, severity: 'warning' }, earlier: ['unscheduled/no-room/critical'] };

  const { call } = await delivering({ when }, end, 'Finding Resolved');

  expect(call?.type).toBe(isCalled ? 'finding.resolved' : undefined);
});

test('a drain’s event gives its node, and is passed on whole', async () => {
  const drain = { node: 'worker-2', staticPods: ['etcd'] };
  const { call } = await delivering({ parameters: { Node: '${node}' } }, drain, 'Drain Finished');

  expect(call).toMatchObject({ type: 'drain.finished', data: drain, parameters: { Node: ['worker-2'] } });
});

test('the ID follows from the event and the hook alone', async () => {
  const calls = [{}, {}, { name: 'other' }].map((hook) => delivering(hook));
  const all = await Promise.all([...calls, delivering({}, { finding, eventId: 'event-2' })]);
  const ids = all.map(({ call }) => call.id);

  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 2, 3]);
});

test.each([
  { node: null, because: 'there is no node to pass to it' },
  { node: 'worker-1; reboot', because: 'the node is not a plain name' },
  { node: '--all', because: 'the node is not a plain name' },
])('the hook is skipped, and says so, when the node is $node', async ({ node, because }) => {
  const result = await delivering({ parameters: { Node: '${node}' } }, { finding: { ...finding, node } });

  expect(result).toEqual({ call: undefined, skipped: because });
});

test('an event that reached a remedy would still not run it', async () => {
  const remedy = {
    remedy: { risk: 'None.' },
    when: { rules: ['missing'] },
    ssm: { document: 'fix', version: 1, role: ROLE },
  };

  await expect(delivering(remedy)).rejects.toThrow('no event runs a remedy');
});
