import { isDeepStrictEqual } from 'node:util';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import {
  ANY_ADDRESS,
  type AntiAffinityTerm,
  type Demand,
  type HostPort,
  type OpaqueConstraint,
  type Resources,
} from '../../coverage/fit/demand.ts';
import { parseQuantity } from '../../coverage/fit/quantity.ts';
import type { ContainerFields, PodFields, PodSpecFields, VolumeFields } from '../protobuf/pod.ts';
import { selectorOf, timeOf } from './common.ts';

type Quantities = Record<string, string>;

/** In thousandths of a unit, since the scheduler rounds a pod's total and not its parts. */
type Amounts = ReadonlyMap<string, bigint>;

const NOTHING: Amounts = new Map();

const POD_LEVEL = /^(cpu$|memory$|hugepages-)/;

export const isSidecar = ({ restartPolicy }: ContainerFields): boolean => restartPolicy === 'Always';

// A cluster has few distinct quantities, and parsing each anew took most of the time spent here.
const MOST_CACHED = 10_000;
const parsed = new Map<string, bigint | undefined>();

function thousandthsOf(text: string): bigint | undefined {
  if (parsed.size >= MOST_CACHED) parsed.clear();
  if (!parsed.has(text)) parsed.set(text, parseQuantity(text, 3));
  return parsed.get(text);
}

function merged(parts: readonly Amounts[], merge: (a: bigint, b: bigint) => bigint): Amounts {
  // Most pods have one container that asks for anything, and no sidecar, overhead or resize.
  const given = parts.filter(({ size }) => size > 0);
  if (given.length < 2) return given[0] ?? NOTHING;
  const result = new Map<string, bigint>();
  for (const amounts of given) {
    for (const [name, amount] of amounts) result.set(name, merge(result.get(name) ?? 0n, amount));
  }
  return result;
}

const sum = (...parts: Amounts[]) => merged(parts, (a, b) => a + b);
const largest = (...parts: Amounts[]) => merged(parts, (a, b) => (a > b ? a : b));

const isResizeInfeasible = ({ status }: PodFields) =>
  status?.resize === 'Infeasible' ||
  status?.conditions?.some(({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible');

/** During a resize a container holds the largest of its desired, allocated and actual requests. */
function claimsOf({ name, resources }: ContainerFields, pod: PodFields): (Quantities | undefined)[] {
  const isOwn = (status: { name: string }) => status.name === name;
  const status = pod.status?.containerStatuses?.find(isOwn) ?? pod.status?.initContainerStatuses?.find(isOwn);
  if (!status?.resources) return [resources?.requests];
  const held = [status.resources.requests, status.allocatedResources];
  return isResizeInfeasible(pod) ? held : [resources?.requests, ...held];
}

type Reader = (quantities?: Quantities) => Amounts;

function totalOf(pod: PodFields, read: Reader, runningRequestsOf: (container: ContainerFields) => Amounts): Amounts {
  let sidecars = NOTHING;
  let startup = NOTHING;
  for (const container of pod.spec?.initContainers ?? []) {
    if (isSidecar(container)) sidecars = sum(sidecars, runningRequestsOf(container));
    else startup = largest(startup, sum(sidecars, read(container.resources?.requests)));
  }
  let total = largest(startup, sum(sidecars, ...(pod.spec?.containers ?? []).map(runningRequestsOf)));
  const wanted = read(pod.spec?.resources?.requests);
  const held = largest(read(pod.status?.resources?.requests), read(pod.status?.allocatedResources));
  const charged = isResizeInfeasible(pod) ? held : largest(wanted, held);
  for (const [name, amount] of wanted) {
    if (POD_LEVEL.test(name)) total = new Map(total).set(name, charged.get(name) ?? amount);
  }
  return sum(total, read(pod.spec?.overhead));
}

const rounded = (total: Amounts): Resources =>
  Object.fromEntries(Array.from(total, ([name, amount]) => [name, name === 'cpu' ? amount : (amount + 999n) / 1000n]));

/** For `requestsByTotals`. It differs from `requests` only while containers are resized in opposite directions. */
function largestTotalOf(pod: PodFields, read: Reader): Amounts | undefined {
  const { containers = [], initContainers = [] } = pod.spec ?? {};
  if (containers.length + initContainers.length < 2) return undefined;
  const isResizing = (container: ContainerFields) =>
    claimsOf(container, pod).some((claim, _, [first]) => claim !== first && !isDeepStrictEqual(claim, first));
  if (initContainers.filter(isSidecar).concat(containers).filter(isResizing).length < 2) return undefined;
  const totalBy = (at: number) =>
    totalOf(pod, read, (container) => {
      const claims = claimsOf(container, pod);
      return read(claims[at] ?? claims[0]);
    });
  return largest(...[0, 1, 2].map(totalBy));
}

/** What the scheduler charges a node for the pod. An unreadable quantity counts as nothing. */
function requestsOf(pod: PodFields): Pick<Demand, 'requests' | 'requestsByTotals'> & { readable: boolean } {
  let readable = true;
  const read: Reader = (quantities) => {
    if (!quantities) return NOTHING;
    const amounts = new Map<string, bigint>();
    for (const [name, text] of Object.entries(quantities)) {
      const amount = thousandthsOf(text);
      if (amount === undefined || amount < 0n) readable = false;
      else amounts.set(name, amount);
    }
    return amounts;
  };
  const total = totalOf(pod, read, (container) => largest(...claimsOf(container, pod).map(read)));
  const byTotals = largestTotalOf(pod, read);
  return { requests: rounded(total), requestsByTotals: byTotals && rounded(byTotals), readable };
}

const UNITS_MS: Readonly<Record<string, number>> = { ms: 1, s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;

/** Karpenter counts a duration, written as in Go, from the pod's start. */
function endOf(duration: string, { status }: PodFields): number | undefined {
  const startedAt = timeOf(status?.startTime);
  if (startedAt === undefined || duration === '' || duration.replace(DURATION_PART, '') !== '') return undefined;
  const parts = [...duration.matchAll(DURATION_PART)];
  return parts.reduce((end, [, count, unit = '']) => end + Number(count) * (UNITS_MS[unit] ?? 0), startedAt);
}

/** A value that cannot be read protects the pod, since whoever wrote it meant to. */
function protectionOf(pod: PodFields): Pick<Demand, 'evictionBlocker' | 'protectedUntil'> {
  const {
    'cluster-autoscaler.kubernetes.io/safe-to-evict': safeToEvict = 'true',
    'karpenter.sh/do-not-disrupt': doNotDisrupt = 'false',
  } = pod.metadata?.annotations ?? {};
  const protectedUntil = endOf(doNotDisrupt, pod);
  if (safeToEvict !== 'true' || (doNotDisrupt !== 'false' && protectedUntil === undefined)) {
    return { evictionBlocker: 'do-not-disrupt' };
  }
  const hasLocalData = pod.spec?.volumes?.some(({ emptyDir }) => emptyDir && emptyDir.medium !== 'Memory');
  return { evictionBlocker: hasLocalData ? 'local-data' : undefined, protectedUntil };
}

export const resourcesOf = (quantities: Record<string, string> = {}): Resources =>
  Object.fromEntries(
    Object.entries(quantities).map(([name, text]) => [name, parseQuantity(text, name === 'cpu' ? 3 : 0)]),
  );

// Nearly every list here is empty, and a sweep holds three for each pod.
const NONE: readonly never[] = [];
const shared = <Item>(items: readonly Item[]) => (items.length > 0 ? items : NONE);

const hostPortsOf = (spec: PodSpecFields | undefined): HostPort[] =>
  [...(spec?.initContainers?.filter(isSidecar) ?? []), ...(spec?.containers ?? [])]
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostIP, hostPort, protocol }) =>
      hostPort ? { address: hostIP ?? ANY_ADDRESS, port: hostPort, protocol: protocol ?? 'TCP' } : [],
    );

const requiredAntiAffinityOf = (spec: PodSpecFields | undefined) =>
  spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

const antiAffinityOf = ({ metadata, spec }: PodFields): AntiAffinityTerm[] =>
  requiredAntiAffinityOf(spec).flatMap(({ topologyKey, labelSelector, namespaces, namespaceSelector }) => {
    if (!labelSelector) return [];
    const selector = selectorOf(labelSelector);
    const named = namespaces?.length ? namespaces : [metadata?.namespace ?? ''];
    return { topologyKey, selector, namespaces: namespaceSelector ? undefined : named };
  });

// The kinds that the scheduler disregards. Any other kind, including a future one, is reported as unchecked.
const UNCONSTRAINED_VOLUMES = [
  'configMap',
  'csi',
  'downwardAPI',
  'emptyDir',
  'hostPath',
  'image',
  'nfs',
  'projected',
  'secret',
] satisfies (keyof VolumeFields)[];

const OPAQUE: readonly [OpaqueConstraint, (spec: PodSpecFields) => unknown][] = [
  ['volumes', ({ volumes }) => volumes?.some((volume) => !UNCONSTRAINED_VOLUMES.some((kind) => kind in volume))],
  ['pod-affinity', ({ affinity }) => affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length],
  ['pod-anti-affinity', (spec) => requiredAntiAffinityOf(spec).length],
  [
    'topology-spread',
    (spec) => spec.topologySpreadConstraints?.some(({ whenUnsatisfiable }) => whenUnsatisfiable !== 'ScheduleAnyway'),
  ],
  ['resource-claims', ({ resourceClaims }) => resourceClaims?.length],
  ['scheduling-gates', ({ schedulingGates }) => schedulingGates?.length],
  ['other-scheduler', ({ schedulerName }) => schedulerName && schedulerName !== 'default-scheduler'],
];

const inlineDriversOf = ({ volumes }: Partial<PodSpecFields> = {}) =>
  volumes?.some(({ csi }) => csi) ? [...new Set(volumes.flatMap(({ csi }) => csi?.driver ?? []))] : undefined;

export function demandOf(pod: PodFields): Demand {
  const { metadata, spec } = pod;
  const { requests, requestsByTotals, readable } = requestsOf(pod);
  const opaque = OPAQUE.filter(([, isSet]) => spec && isSet(spec)).map(([constraint]) => constraint);
  return {
    requests,
    requestsByTotals,
    claimed: pod.status?.extendedResourceClaimStatus?.requestMappings?.map(({ resourceName }) => resourceName),
    hostPorts: shared(hostPortsOf(spec)),
    opaque: shared(readable ? opaque : [...opaque, 'unreadable-quantity']),
    antiAffinity: shared(antiAffinityOf(pod)),
    labels: metadata?.labels ?? {},
    ...protectionOf(pod),
    mountsCni: spec?.volumes?.some(({ hostPath }) => /\/cni(\/|$)/.test(hostPath?.path ?? '')) ?? false,
    csiDrivers: inlineDriversOf(spec),
  };
}
