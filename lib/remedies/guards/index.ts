import { marks } from '../../coverage/marks.ts';
import type { Situation } from '../remedy.ts';

export interface Refusal {
  guard: string;
  because: string;
}

type Guard = (situation: Situation) => Refusal | undefined;

const handsOff: Guard = ({ fault: { node, daemonSet } }) => {
  const marked = [node, daemonSet].flatMap((object) => (object?.handsOff ? object.name : []));
  return marked.length > 0
    ? { guard: 'hands-off', because: `${marks.handsOff} is set on ${marked.join(' and ')}` }
    : undefined;
};

const guards = [handsOff];

/** All of them, so that nobody has to discover them one at a time. */
export const refusalsFor = (situation: Situation): Refusal[] => guards.flatMap((guard) => guard(situation) ?? []);
