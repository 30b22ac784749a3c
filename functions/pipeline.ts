import { clusterAccess } from '../lib/aws/cluster-access.ts';
import { DynamoTable } from '../lib/aws/dynamo-table.ts';
import { EventBridgeBus } from '../lib/aws/event-bridge-bus.ts';
import { cloudWatchMeter } from '../lib/aws/metrics.ts';
import { SqsQueue } from '../lib/aws/sqs-queue.ts';
import { names, type ClusterIdentity } from '../lib/base/names.ts';
import type { KubernetesApi } from '../lib/kubernetes/api.ts';
import { ServerClock } from '../lib/kubernetes/clock.ts';
import { LiveCluster } from '../lib/kubernetes/reader.ts';
import { eventSources } from '../lib/messaging/bus.ts';
import { Announcer } from '../lib/messaging/outbox.ts';
import type { Pipeline } from '../lib/reconcile/ports.ts';
import { log, settings } from './runtime.ts';

const { cluster } = settings;

/** Both functions go by the API server's time, so they agree with the cluster's objects and with each other. */
const clock = new ServerClock();

export function clusterAccessOf(identity: ClusterIdentity): () => Promise<KubernetesApi> {
  const connect = clusterAccess(settings, identity, clock);
  return async () => {
    const api = await connect();
    await api.setClock();
    return api;
  };
}

export const readerOf = (api: KubernetesApi): LiveCluster => new LiveCluster(api, { withoutLifts: !settings.startup });

export const awsPorts = (identity: ClusterIdentity): Omit<Pipeline, 'cluster'> => ({
  settings,
  table: new DynamoTable(names.table(cluster)),
  announcer: new Announcer(new EventBridgeBus(names.bus(cluster)), eventSources[identity], cluster),
  hints: new SqsQueue(names.queue(cluster, 'hints')),
  jobs: new SqsQueue(names.queue(cluster, 'jobs')),
  log,
  meter: cloudWatchMeter(settings, clock.now),
  now: clock.now,
});
