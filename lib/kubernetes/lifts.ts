// The lifter may change nothing on a Node but its one taint, so the only record of a lift is its Event.

import { hash } from 'node:crypto';
import { marks } from '../coverage/marks.ts';
import type { Lift, Node } from '../coverage/model.ts';
import type { KubernetesApi } from './api.ts';
import { compactLift } from './compact/event.ts';
import { paths } from './paths.ts';
import type { RawEvent } from './raw.ts';
import { EVENT_SOURCE, OF_NO_NAMESPACE } from './record-event.ts';

export const LIFT_EVENTS = {
  path: paths.events(OF_NO_NAMESPACE),
  query: { fieldSelector: `source=${EVENT_SOURCE},involvedObject.kind=Node` },
  compact: compactLift,
};

export const readLifts = (api: Pick<KubernetesApi, 'list'>): Promise<Lift[]> =>
  api.list(LIFT_EVENTS.path, LIFT_EVENTS.query, LIFT_EVENTS.compact);

export const annotationsOf = ({ by, without }: Lift): Record<string, string> => ({
  [marks.lift]: JSON.stringify({ version: 1, by, without }),
});

/** Events have no index, so one that a look at a single node needs has a name that follows from the node. */
export const faultyLiftNameOf = ({ uid }: Node): string => `everynode-lift.${hash('sha256', uid).slice(0, 32)}`;

export async function readFaultyLifts(api: Pick<KubernetesApi, 'find'>, nodes: readonly Node[]): Promise<Lift[]> {
  const found = await Promise.all(
    nodes.map((node) => api.find<RawEvent>(`${LIFT_EVENTS.path}/${faultyLiftNameOf(node)}`)),
  );
  return found.flatMap((event) => (event && compactLift(event)) ?? []);
}
