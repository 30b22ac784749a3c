import type { Fault } from '../coverage/fault.ts';
import { nudgeDaemonSet } from './nudge-daemonset.ts';
import { nudgeNode } from './nudge-node.ts';
import type { Remedy } from './remedy.ts';

/** Mildest first. */
export const remedies: readonly Remedy[] = [nudgeDaemonSet, nudgeNode];

export const remediesFor = (fault: Fault): Remedy[] => remedies.filter((remedy) => remedy.treats(fault));

export const remedyNamesFor = (fault: Fault): string[] => remediesFor(fault).map(({ name }) => name);
