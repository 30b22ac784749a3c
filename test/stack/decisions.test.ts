import { expect, jest, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { recordSentDecision, sentDecisionSchema } from '../../lib/pipeline/decisions.ts';
import { Approvals } from '../../lib/safety/approvals.ts';
import { sendDecision } from '../../lib/stack/uptake.ts';
import { STRAY, worldWithStrayPod } from '../remedies/engine/stray.ts';

const SENDER = 'AROAEXAMPLEEXAMPLE123:sam@example.com';

/** An operator who may read the table and send decisions, and a pipeline that has asked for one. */
async function asked() {
  const world = await worldWithStrayPod();
  world.now = Date.now();
  await world.pass(0);
  const [{ approval }] = await world.attempts(STRAY);
  const receive = (body, SenderId, queuedAt = Date.now()) =>
    recordSentDecision(sentDecisionSchema.parse(body), { SenderId, SentTimestamp: `${queuedAt}` }, world.ports);
  const operator = (send = ([{ message }]) => receive(message, SENDER)) => ({
    cluster: 'test',
    table: { get: (...address) => world.table.get(...address) },
    decisions: { send },
  });
  return { world, id: approval.id, receive, operator, stored: () => new Approvals(world.table).get(approval.id) };
}

test('an operator who cannot write to the table approves, and the change bears the sender that SQS gave', async () => {
  const { world, id, operator } = await asked();

  expect(await sendDecision({ id, state: 'approved' }, operator(), 0)).toMatchObject({ kind: 'recorded' });
  await world.pass(HOUR_MS);

  expect(world.deletions()).toHaveLength(1);
  expect(await world.attempts(STRAY)).toMatchObject([{ approval: { decidedBy: `aws:${SENDER}` } }]);
});

test('a name or a time in the message counts for nothing', async () => {
  const { world, id, receive, stored } = await asked();
  const claims = { by: 'slack:U0BOSS', decidedBy: 'slack:U0BOSS', now: 0, decidedAt: 0, sentAt: world.now + HOUR_MS };

  await receive({ version: 1, cluster: 'test', id, state: 'denied', reason: 'not now', ...claims }, SENDER);

  expect(await stored()).toMatchObject({ decidedBy: `aws:${SENDER}`, decidedAt: world.now, reason: 'not now' });
});

test('a message without a sender decides nothing', async () => {
  const { id, receive, stored } = await asked();

  await expect(
    receive({ version: 1, cluster: 'test', id, state: 'approved', sentAt: Date.now() }, undefined),
  ).rejects.toThrow('who sent');

  expect(await stored()).toMatchObject({ state: 'pending' });
});

test.each(['approved', 'denied'])('a redrive leaves a request not %s, and the log says why', async (state) => {
  const { world, id, receive, operator, stored } = await asked();
  const warn = jest.fn();
  world.ports.log = { ...world.ports.log, warn };
  const redriven = operator(([{ message }]) => receive(message, 'AIDAREDRIVER', message.sentAt + 10 * MINUTE_MS));

  expect(await sendDecision({ id, state }, redriven, 0)).toEqual({ kind: 'unconfirmed' });

  expect(await stored()).toMatchObject({ state: 'pending' });
  expect(warn.mock.calls).toMatchObject([[expect.any(String), { because: expect.stringMatching(/10m.*redriven/) }]]);
  expect(await sendDecision({ id, state }, operator(), 0)).toMatchObject({ approval: { decidedBy: `aws:${SENDER}` } });
});

test('a decision counts if it only waited in its queue, and came from a clock that is a little slow', async () => {
  const { world, id, receive, stored } = await asked();
  const queuedAt = world.now;
  world.now += 9 * MINUTE_MS;

  await receive(
    { version: 1, cluster: 'test', id, state: 'denied', sentAt: queuedAt - 4 * MINUTE_MS },
    SENDER,
    queuedAt,
  );

  expect(await stored()).toMatchObject({ state: 'denied', decidedBy: `aws:${SENDER}` });
});

test('an approval that a denial overtakes is reported as void', async () => {
  const { id, receive, operator } = await asked();
  const late = operator(async ([{ message }]) => {
    await receive({ ...message, state: 'denied' }, 'AIDAOTHER');
    await receive(message, SENDER);
  });

  expect(await sendDecision({ id, state: 'approved' }, late, 0)).toEqual({
    kind: 'void',
    because: 'it was denied by aws:AIDAOTHER',
  });
});

test('a denial that nothing has recorded is not reported as done', async () => {
  const { id, operator } = await asked();
  const unheard = operator(async () => undefined);

  expect(await sendDecision({ id, state: 'denied' }, unheard, 0)).toEqual({ kind: 'unconfirmed' });
});

test('an operator with the rights of 0.2.0 is told which to add', async () => {
  const { id, operator } = await asked();
  const refused = operator(() => Promise.reject(new Error('AccessDenied')));

  await expect(sendDecision({ id, state: 'approved' }, refused, 0)).rejects.toThrow(
    /everynode-test_decisions.*sqs:SendMessage/,
  );
});
