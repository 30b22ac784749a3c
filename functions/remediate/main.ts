import { clusterAccess } from '../../lib/aws/cluster-access.ts';
import { names } from '../../lib/config/names.ts';
import { LiveCluster } from '../../lib/kubernetes/reader.ts';
import { actingAs } from '../../lib/kubernetes/scoped.ts';
import { jobSchema } from '../../lib/pipeline/jobs.ts';
import { parseMessage } from '../../lib/pipeline/messages.ts';
import { remediate } from '../../lib/pipeline/remediate.ts';
import { awsPorts } from '../pipeline.ts';
import { queueHandler, settings } from '../runtime.ts';

const ports = awsPorts('remediate');
const connect = clusterAccess(settings, 'remediate');

async function run(body: string): Promise<void> {
  const job = parseMessage(jobSchema, body, settings.cluster);
  const api = await connect();
  await remediate(job, {
    ...ports,
    cluster: new LiveCluster(api),
    actAs: (remedy) => actingAs(api, names.remedyAccount(remedy)),
    actor: 'everynode',
  });
}

export const handler = queueHandler((records) => Promise.allSettled(records.map(({ body }) => run(body))));
