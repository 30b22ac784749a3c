import type { Resources } from '../../coverage/fit/demand.ts';
import { parseQuantity } from '../../coverage/fit/quantity.ts';
import type { RawPod, RawPodSpec } from '../raw.ts';

type RawContainer = RawPodSpec['containers'][number];
type Quantities = Record<string, string>;

/** In thousandths of a unit, since the scheduler rounds a pod's total and not its parts. */
type Tally = Map<string, bigint>;

const POD_LEVEL = /^(cpu$|memory$|hugepages-)/;

export const isSidecar = ({ restartPolicy }: RawContainer): boolean => restartPolicy === 'Always';

// A cluster spells its requests in few ways, and parsing each anew took most of the time spent here.
const MOST_SPELLINGS = 10_000;
const parsed = new Map<string, bigint | undefined>();

function thousandthsOf(text: string): bigint | undefined {
  if (parsed.size >= MOST_SPELLINGS) parsed.clear();
  if (!parsed.has(text)) parsed.set(text, parseQuantity(text, 3));
  return parsed.get(text);
}

function merged(tallies: readonly Tally[], merge: (a: bigint, b: bigint) => bigint): Tally {
  const result: Tally = new Map();
  for (const tally of tallies) {
    for (const [name, amount] of tally) result.set(name, merge(result.get(name) ?? 0n, amount));
  }
  return result;
}

const sum = (...tallies: Tally[]) => merged(tallies, (a, b) => a + b);
const largest = (...tallies: Tally[]) => merged(tallies, (a, b) => (a > b ? a : b));

const isResizeInfeasible = ({ status }: RawPod) =>
  status?.resize === 'Infeasible' ||
  status?.conditions?.some(({ type, reason }) => type === 'PodResizePending' && reason === 'Infeasible');

/** During a resize a container holds the largest of what it wants, was granted and has. */
function claimsOf({ name, resources }: RawContainer, pod: RawPod): (Quantities | undefined)[] {
  const isOwn = (status: { name: string }) => status.name === name;
  const status = pod.status?.containerStatuses?.find(isOwn) ?? pod.status?.initContainerStatuses?.find(isOwn);
  if (!status?.resources) return [resources?.requests];
  const held = [status.resources.requests, status.allocatedResources];
  return isResizeInfeasible(pod) ? held : [resources?.requests, ...held];
}

function totalOf(pod: RawPod, read: (quantities?: Quantities) => Tally): Tally {
  const lasting = (container: RawContainer) => largest(...claimsOf(container, pod).map(read));
  let sidecars: Tally = new Map();
  let startup: Tally = new Map();
  for (const container of pod.spec?.initContainers ?? []) {
    if (isSidecar(container)) sidecars = sum(sidecars, lasting(container));
    else startup = largest(startup, sum(sidecars, read(container.resources?.requests)));
  }
  const total = largest(startup, sum(sidecars, ...(pod.spec?.containers ?? []).map(lasting)));
  for (const [name, amount] of read(pod.spec?.resources?.requests)) {
    if (POD_LEVEL.test(name)) total.set(name, amount);
  }
  return sum(total, read(pod.spec?.overhead));
}

/** What the scheduler charges a node for the pod. An unreadable quantity counts as nothing. */
export function requestsOf(pod: RawPod): { requests: Resources; readable: boolean } {
  let readable = true;
  const total = totalOf(pod, (quantities) => {
    const tally: Tally = new Map();
    for (const [name, text] of Object.entries(quantities ?? {})) {
      const amount = thousandthsOf(text);
      if (amount === undefined || amount < 0n) readable = false;
      else tally.set(name, amount);
    }
    return tally;
  });
  const rounded = Array.from(
    total,
    ([name, amount]) => [name, name === 'cpu' ? amount : (amount + 999n) / 1000n] as const,
  );
  return { requests: Object.fromEntries(rounded), readable };
}
