import type { Demand, Resources } from '../../coverage/fit/demand.ts';
import { parseQuantity } from '../../coverage/fit/quantity.ts';
import type { RawPod } from '../raw.ts';

export const resourcesOf = (quantities: Record<string, string> = {}): Resources =>
  Object.fromEntries(
    Object.entries(quantities).map(([name, text]) => [name, parseQuantity(text, name === 'cpu' ? 3 : 0)]),
  );

export function demandOf({ spec }: RawPod): Demand {
  const requests: Partial<Record<string, bigint>> = {};
  for (const { resources } of spec?.containers ?? []) {
    for (const [name, amount = 0n] of Object.entries(resourcesOf(resources?.requests))) {
      requests[name] = (requests[name] ?? 0n) + amount;
    }
  }
  return { requests };
}
