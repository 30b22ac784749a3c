import type { SQSRecord } from 'aws-lambda';
import { Ec2Machines } from '../../lib/aws/ec2-machines.ts';
import { names, type QueueName } from '../../lib/base/names.ts';
import type { Permit } from '../../lib/base/permit.ts';
import { clusterProbes, machinesProbe } from '../../lib/doctor/self-check/cluster-probes.ts';
import { acceptRequest, requestEventSchema } from '../../lib/drain/queued/bus-requests.ts';
import { KubernetesApi } from '../../lib/kubernetes/api.ts';
import { eventRecorder } from '../../lib/kubernetes/record-event.ts';
import { actingAs } from '../../lib/kubernetes/service-account.ts';
import { jobSchema } from '../../lib/messaging/jobs.ts';
import { parseMessage } from '../../lib/messaging/messages.ts';
import { recordSentDecision, sentDecisionSchema } from '../../lib/pipeline/decisions.ts';
import { remediate } from '../../lib/pipeline/remediate.ts';
import { policyOf } from '../../lib/remedies/index.ts';
import type { RemedyClients } from '../../lib/remedies/remedy.ts';
import { runHook } from '../../lib/remedies/run-hook.ts';
import { oneAtATime, sharedJudgement } from '../../lib/safety/shared-read.ts';
import { hookCaller } from '../hooks/caller.ts';
import { awsPorts, clusterAccessOf, readerOf } from '../pipeline.ts';
import { queueHandler, settings } from '../runtime.ts';

const ports = awsPorts('remediate');
const connect = clusterAccessOf('remediate');

// If each job of a batch read a large fleet concurrently, the invocation would time out.
const readFleet = oneAtATime(async () => readerOf(await connect()).readFleet());
const recentFleet = sharedJudgement(readFleet, settings, ports.now);

const machines = new Ec2Machines();

/** `run-hook` has no ServiceAccount, because it changes nothing through the Kubernetes API. */
const clientsFor = async (remedy: string, api: KubernetesApi, permit: Permit): Promise<RemedyClients> =>
  remedy === runHook.name
    ? { api: new KubernetesApi(api.connection, permit), callHook: hookCaller(permit) }
    : { api: await actingAs(api, names.remedyAccount(remedy), permit) };

async function run(body: string): Promise<void> {
  const job = parseMessage(jobSchema, body, settings.cluster);
  const api = await connect();
  await remediate(job, {
    ...ports,
    cluster: { readFleet, readNodes: (nodes) => readerOf(api).readNodes(nodes) },
    recentFleet,
    api,
    recordEvent: eventRecorder(api, (error) => ports.log.warn('could not write a Kubernetes Event', { error })),
    machines,
    policyOf: (remedy, daemonSetId) => policyOf(remedy, settings, daemonSetId),
    clientsFor: ({ name }, permit) => clientsFor(name, api, permit),
    actor: 'everynode',
  });
}

// The queue decides what a message may be, since the right to send to each is granted apart.
async function handle({ body, eventSourceARN, attributes }: SQSRecord): Promise<void> {
  const isFrom = (queue: QueueName) => eventSourceARN.endsWith(`:${names.queue(settings.cluster, queue)}`);
  if (isFrom('requests')) await acceptRequest(parseMessage(requestEventSchema, body, settings.cluster), ports);
  else if (isFrom('decisions'))
    await recordSentDecision(parseMessage(sentDecisionSchema, body, settings.cluster), attributes, ports);
  else await run(body);
}

export const handler = queueHandler(
  (records) => Promise.allSettled(records.map(handle)),
  () => [...clusterProbes(settings, 'remediate'), machinesProbe(machines)],
);
