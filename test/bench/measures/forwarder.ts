import { join } from 'node:path';
import { bundle } from '../../../infra/bundle.ts';
import { forwarderManifests } from '../../../lib/install/manifests/forwarder.ts';
import { settingsWith } from '../../builders/model.ts';
import { identityOf } from '../../lab/cluster/cluster.ts';
import { eventually, freePort } from '../../lab/index.ts';
import { LOOPBACK } from '../../lab/ports.ts';
import { serveFleet } from '../rig/fleet-server.ts';
import { GeneratedFleet, LARGEST } from '../rig/fleet.ts';
import { generatedNode } from '../rig/objects.ts';
import { QuickAws } from '../rig/quick-aws.ts';
import { megabytes, peakMbOf, type Measure } from '../rig/timing.ts';

const PATIENCE = { timeoutMs: 600_000 };

export const forwarder: Measure = async (workspace) => {
  const { credentials, watches } = await serveFleet(workspace, new GeneratedFleet(LARGEST));
  const [aws, port] = [new QuickAws(), await freePort()];
  bundle('forwarder', workspace.path('forwarder'));
  const pod = forwarderManifests(settingsWith(), { region: 'any' }, Buffer.of()).at(-1).spec.template.spec;
  const asDeployed = (variable: string) => pod.containers[0].env.find(({ name }) => name === variable).value;
  const env = {
    ...(await aws.listen(workspace)),
    KUBECONFIG: identityOf(workspace, 'forwarder', credentials).kubeconfig,
    NODE_OPTIONS: asDeployed('NODE_OPTIONS'),
    MALLOC_ARENA_MAX: asDeployed('MALLOC_ARENA_MAX'),
    EVERYNODE_CLUSTER: 'bench',
    EVERYNODE_BUS: 'bench',
    EVERYNODE_HTTP_HOST: LOOPBACK,
    EVERYNODE_HTTP_PORT: `${port}`,
  };
  const child = workspace.spawn({ command: [process.execPath, join(workspace.path('forwarder'), 'index.mjs')], env });
  for (const stream of [child.stdout, child.stderr]) stream.resume();
  const hints = () => aws.events.filter((event) => event['detail-type'] !== 'Heartbeat');
  const modify = (object: object) => watches.get('nodes').send('MODIFIED', object);

  await eventually('it has listed everything', () => watches.size === 3 && hints().length > 0, PATIENCE);
  const atStart = hints().length;

  // An expired watch has it list every pod again.
  const expired = watches.get('pods');
  expired.send('ERROR', { kind: 'Status', code: 410 });
  await eventually('it watches pods again', () => watches.get('pods') !== expired, PATIENCE);

  // A heartbeat of every node, and then one real change, which shows when they have all been read.
  for (let index = 0; index < LARGEST.nodes; index++) {
    const node = generatedNode(index);
    node.status.conditions[0].lastHeartbeatTime = new Date().toISOString();
    modify(node);
  }
  modify({ ...generatedNode(0), spec: { unschedulable: true } });
  await eventually('the change is forwarded', () => hints().some(({ detail }) => detail.node), PATIENCE);

  const mb = peakMbOf(child.pid);
  const forNoise = hints().length - atStart - 1;
  return [
    {
      measure: 'Forwarder at 5,000 nodes and 100,000 daemon pods, listed twice: memory',
      result: megabytes(mb),
      target: 'under 150 MB',
      met: mb < 150,
    },
    { measure: 'The same: events at a start', result: `${atStart}`, target: 'no burst', met: atStart === 1 },
    {
      measure: 'The same: events for 5,000 heartbeats and the second list',
      result: `${forNoise}`,
      target: 'none',
      met: forNoise === 0,
    },
  ];
};
