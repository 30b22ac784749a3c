import { expect, test } from '@jest/globals';
import { ClusterError } from '../../lib/kubernetes/errors.ts';
import { eventRecorder, onNode } from '../../lib/kubernetes/record-event.ts';

const TRACE = { on: onNode({ name: 'a', uid: '1' }), reason: 'Admitted', message: 'Opened.' };
const READ_BACK = { ...TRACE, metadata: { annotations: {} } };

test.each([
  ['that is read back is sent again after an outage', READ_BACK, [503], { tries: 2, failures: 0 }],
  ['whose first answer was lost is written once', READ_BACK, [504, 409], { tries: 2, failures: 0 }],
  ['that is forbidden is given up', READ_BACK, [403], { tries: 1, failures: 1 }],
  ['that is only a trace holds nothing up', TRACE, [503], { tries: 1, failures: 1 }],
])('an Event %s', async (_, event, statuses, expected) => {
  const [names, failures] = [[], []];
  let now = 0;
  async function send({ body }) {
    const status = statuses[names.push(body.metadata.name) - 1];
    if (status) throw new ClusterError('POST events', status, 'refused');
  }

  await eventRecorder({ send, clock: { now: () => ++now } }, (error) => failures.push(error))(event);

  expect({ tries: names.length, failures: failures.length }).toEqual(expected);
  expect(new Set(names).size).toBe(1);
});
