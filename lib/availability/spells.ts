import { HOUR_MS, MINUTE_MS } from '../base/time.ts';
import { graceOf } from '../coverage/rule.ts';
import { unready } from '../coverage/rules/unready.ts';
import type { Settings } from '../settings/settings.ts';
import type { NodeHistory, Spell, State, Track } from './formats.ts';

export const stateOf = (track: Track | undefined): State => track?.spells.at(-1)?.state ?? 'unwanted';
export const isWantedState = (state: State): boolean => ['served', 'unserved', 'unknown'].includes(state);

/** How long a pod has to start. The limit keeps a long grace period from making every sweep recount days. */
export const startLimitOf = (settings: Settings): number => Math.min(graceOf(unready, settings), HOUR_MS);

const LATE_HINT_MS = 5 * MINUTE_MS;

/** How far back a sweep counts again: until every spell has shown whether it is a gap, and late hints have come. */
export const recountWindowOf = (settings: Settings): number =>
  startLimitOf(settings) + 2 * settings.pipeline.sweepEvery + LATE_HINT_MS;

/** Whether a spell without service has outlasted its grace period, and so is listed as well as counted. */
export const isLong = (spell: Spell, next: Spell | undefined, now: number, settings: Settings): boolean =>
  spell.isGap ?? (next?.from ?? now) - spell.from > startLimitOf(settings);

/** Whether a node is in a gap, and has run a workload lately. A daemon that is only starting does not count. */
export function isProneToExposure({ tracks, busy }: NodeHistory, now: number, settings: Settings): boolean {
  const isInGap = ({ spells }: Track) => {
    const open = spells.at(-1);
    return open?.state === 'unserved' && isLong(open, undefined, now, settings);
  };
  return busy.some(({ to = now }) => to > now - recountWindowOf(settings)) && Object.values(tracks).some(isInGap);
}
