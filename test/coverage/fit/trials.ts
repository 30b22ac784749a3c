// Random pods and nodes that the API server accepts, for the comparison with the real scheduler.
import * as fc from 'fast-check';
import { oneIn } from '../../support/fuzzing.ts';

const { constant, constantFrom, record } = fc;

export const RESOURCES = ['pods', 'cpu', 'memory', 'ephemeral-storage', 'hugepages-2Mi', 'example.test/gpu'];
export const OVERHEAD = { cpu: '35m', memory: '20Mi' };

const cpu = constantFrom('0', '1m', '0.0004', '250m', '0.1', '1.5', '2', '1e-1');
const bytes = constantFrom('0', '100m', '1500m', '129e6', '64Mi', '0.3Gi', '1G', '1.5Ki', '12345678');
const compressible = record({ cpu: oneIn(2, cpu), memory: oneIn(2, bytes), 'ephemeral-storage': oneIn(4, bytes) });

// These are given as limits alone, from which admission derives the requests. Huge pages need a cpu or memory beside them.
const limits = fc.oneof(
  { weight: 5, arbitrary: constant(undefined) },
  { weight: 1, arbitrary: record({ 'example.test/gpu': constantFrom('0', '1', '2') }) },
  { weight: 1, arbitrary: record({ 'hugepages-2Mi': constantFrom('2Mi', '8Mi'), cpu: constant('2') }) },
);
const port = record({
  containerPort: constantFrom(53, 80),
  protocol: oneIn(3, constantFrom('TCP', 'UDP')),
  hostIP: oneIn(2, constantFrom('0.0.0.0', '127.0.0.2', '127.0.0.3')),
});
const container = record({
  image: constant('example.test/app:1'),
  resources: record({ requests: compressible, limits }),
});
const initContainer = fc
  .tuple(container, oneIn(2, constant('Always')))
  .map(([fields, restartPolicy]) => ({ ...fields, restartPolicy }));

const podSpec = record({
  containers: fc.array(container, { minLength: 1, maxLength: 2 }),
  initContainers: fc.array(initContainer, { maxLength: 3 }),
  // Large enough for any containers above.
  resources: oneIn(6, record({ requests: record({ cpu: constant('10001m'), memory: oneIn(2, constant('5Gi')) }) })),
  runtimeClassName: oneIn(5, constant('sandbox')),
  hostNetwork: oneIn(4, constant(true)),
  port: oneIn(2, port),
  portOwner: fc.nat(),
}).map(({ port, portOwner, containers, initContainers, ...spec }) => {
  const all = [...initContainers, ...containers].map((fields, index) => ({ ...fields, name: `c${index}` }));
  // On the host's network, admission makes a host port of every container port.
  if (port)
    all[portOwner % all.length].ports = [{ ...port, hostPort: spec.hostNetwork ? undefined : port.containerPort }];
  return { ...spec, initContainers: all.slice(0, initContainers.length), containers: all.slice(initContainers.length) };
});

const held = record({ cpu: oneIn(2, cpu), memory: oneIn(2, bytes) });
const resize = record({
  requests: held,
  allocatedResources: held,
  pending: oneIn(2, constantFrom('Infeasible', 'Deferred')),
});

function resizingStatus(spec, { requests, allocatedResources, pending }) {
  const statusOf = ({ name, image }) => ({ name, image, allocatedResources, resources: { requests } });
  return {
    conditions: pending && [{ type: 'PodResizePending', status: 'True', reason: pending }],
    containerStatuses: spec.containers.map(statusOf),
    initContainerStatuses: spec.initContainers.map(statusOf),
  };
}

const neighbour = record({
  spec: podSpec,
  phase: oneIn(8, constantFrom('Succeeded', 'Failed')),
  resize: oneIn(4, resize),
  terminating: oneIn(8, constant(true)),
}).map(({ spec, phase, resize, terminating }) => ({
  spec,
  status: phase ? { phase } : resize && resizingStatus(spec, resize),
  terminating,
}));

const effect = constantFrom('NoSchedule', 'NoExecute', 'PreferNoSchedule');
const pool = record({ pool: constantFrom('a', 'b') });
const toleration = record({
  key: constantFrom('dedicated', 'node.kubernetes.io/unschedulable'),
  operator: constant('Exists'),
  effect: oneIn(2, effect),
});

export const trial = record({
  pod: fc
    .tuple(podSpec, record({ nodeSelector: oneIn(8, pool), tolerations: fc.array(toleration, { maxLength: 2 }) }))
    .map(([spec, constraints]) => ({ ...spec, ...constraints })),
  neighbours: fc.array(neighbour, { maxLength: 3 }),
  node: record({
    labels: pool,
    taints: oneIn(8, fc.tuple(record({ key: constant('dedicated'), effect }))),
    unschedulable: oneIn(12, constant(true)),
    lacking: fc.oneof(constant([]), fc.subarray(RESOURCES, { minLength: 1, maxLength: 2 })),
  }),
});
