import { clusterProbes } from '../../lib/doctor/self-check/cluster-probes.ts';
import { hintSchema } from '../../lib/messaging/hints.ts';
import { handleTogether, parseMessage } from '../../lib/messaging/messages.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { awsPorts, clusterAccessOf, readerOf } from '../pipeline.ts';
import { queueHandler, settings } from '../runtime.ts';

const ports = awsPorts('evaluate');
const connect = clusterAccessOf('evaluate');

export const handler = queueHandler(
  (records) =>
    handleTogether(
      records,
      ({ body }) => parseMessage(hintSchema, body, settings.cluster),
      async (hints) => evaluate(hints, { ...ports, cluster: readerOf(await connect()) }),
    ),
  () => clusterProbes(settings, 'evaluate'),
);
