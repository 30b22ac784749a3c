// Kubernetes keeps no trace of a deleted DaemonSet, a label that was removed, the time of a rollback or how long replaced
// pods took to start, so the pipeline remembers them.

import { DAY_MS, latest } from '../base/time.ts';
import { mismatchOf } from './eligibility.ts';
import type { Fleet } from './fleet.ts';
import type { DaemonSet, Node, Pod, Revision } from './model.ts';
import { isServing } from './predicates.ts';
import { graceOf, type DaemonSetMemory, type Memory, type RuleContext } from './rule.ts';
import { unready } from './rules/unready.ts';
import { labelsWantedBy, lacksWantedLabel, selectionsOf } from './selectors.ts';
import { isCovered, isCritical } from './service.ts';

/** How long a deleted DaemonSet or a removed label is reported, if no setting requires it. */
export const REMEMBERED_MS = DAY_MS;

/** So many changes of a template within an hour are a loop. */
export const CHANGES_OF_A_LOOP = 8;

/** 48 random bits, which collide in one of 20 million fleets of 5,000 nodes. */
export const NODE_KEY_LENGTH = 12;

/** The start of its UID, since a name can pass to a machine that the DaemonSet never served. */
const keyOf = ({ uid }: Node) => uid.replaceAll('-', '').slice(0, NODE_KEY_LENGTH).padEnd(NODE_KEY_LENGTH);

const stillCounts = (at: number | undefined, now: number): at is number => at !== undefined && now < at + REMEMBERED_MS;

type NodeMemory = Pick<DaemonSetMemory, 'selection' | 'served' | 'labelLostAt'>;

function rememberNodes(daemonSet: DaemonSet, earlier: NodeMemory | undefined, fleet: Fleet, now: number): NodeMemory {
  const { id, constraints } = daemonSet;
  const selection = JSON.stringify(selectionsOf(constraints));
  // Most DaemonSets ask for no label that a node could lose, and so their memory does not change as nodes come and go.
  const nodes = labelsWantedBy(constraints).length > 0 ? fleet.view.nodes : [];
  // A selector that was changed in the template is deliberate.
  const before = earlier?.selection === selection ? earlier : undefined;
  const wasServed = new Set(before?.served);

  const served: string[] = [];
  const lost: [string, number][] = [];
  for (const node of nodes) {
    const key = keyOf(node);
    const lostAt = before?.labelLostAt[key] ?? (wasServed.has(key) ? now : undefined);
    if (!mismatchOf(constraints, node)) {
      if (lostAt !== undefined || isCovered(fleet.placement(id, node.name))) served.push(key);
    } else if (stillCounts(lostAt, now) && lacksWantedLabel(constraints, node)) lost.push([key, lostAt]);
  }
  return { selection, served: served.sort(), labelLostAt: Object.fromEntries(lost) };
}

type TemplateMemory = Pick<DaemonSetMemory, 'templates'>;

function rememberTemplates(daemonSet: DaemonSet, earlier: TemplateMemory | undefined, now: number): TemplateMemory {
  const generation = Number(daemonSet.templateGeneration);
  if (!Number.isInteger(generation)) return {};
  // The generations start again when the DaemonSet is installed anew.
  const seen = earlier?.templates?.filter((each) => each.generation <= generation) ?? [];
  if (seen.at(-1)?.generation === generation) return { templates: seen };
  return { templates: [...seen.slice(-CHANGES_OF_A_LOOP), { generation, seenAt: now }] };
}

/** A pod that turned Ready later than the grace period has probably been unready in between, and says nothing. */
function slowestStartAmong(pods: Iterable<Pod>, { settings }: RuleContext): number | undefined {
  const graceMs = graceOf(unready, settings);
  let slowestMs: number | undefined;
  for (const { ready, startedAt = -Infinity } of pods) {
    const ms = (ready?.since ?? Infinity) - startedAt;
    if (ms <= graceMs) slowestMs = latest(0, ms, slowestMs);
  }
  return slowestMs;
}

type StartMemory = Pick<DaemonSetMemory, 'lastServed'>;

function rememberStarts(daemonSet: DaemonSet, { lastServed }: StartMemory, context: RuleContext): StartMemory {
  const { fleet } = context;
  const serving = () => fleet.ownPodsOf(daemonSet).filter(isServing);
  const hashes = new Set(serving().map((pod) => pod.revision));
  const revision = fleet.revisionsOf(daemonSet).findLast(({ hash }) => hashes.has(hash))?.hash;
  if (revision === undefined) return lastServed ? { lastServed } : {};
  // It only rises, so that it seldom costs a write as nodes come and go.
  const knownMs = lastServed?.revision === revision ? lastServed.slowestStartMs : undefined;
  const shownMs = slowestStartAmong(
    serving().filter((pod) => pod.revision === revision),
    context,
  );
  const slowestStartMs = shownMs === undefined ? knownMs : latest(shownMs, knownMs);
  return { lastServed: { revision, ...(slowestStartMs !== undefined && { slowestStartMs }) } };
}

/** The memory after a sweep. It records times only for changes, so it stays the same while the fleet does. */
export function remember(context: Required<RuleContext>): Memory {
  const { fleet, settings, now, memory } = context;
  const after = new Map<string, DaemonSetMemory>(
    Array.from(memory, ([id, earlier]) => [id, { ...earlier, goneAt: earlier.goneAt ?? now }]),
  );
  for (const daemonSet of fleet.view.daemonSets) {
    const { id, ignored } = daemonSet;
    const earlier = memory.get(id);
    const serves = () => fleet.view.nodes.some(({ name }) => isCovered(fleet.placement(id, name)));
    if (!earlier && (ignored || daemonSet.isDrill || !serves())) continue;
    after.set(id, {
      ...{ ignored, critical: isCritical(daemonSet, settings) },
      ...rememberNodes(daemonSet, earlier, fleet, now),
      ...rememberTemplates(daemonSet, earlier, now),
      ...rememberStarts(daemonSet, earlier ?? {}, context),
    });
  }
  return after;
}

/** When a node that the DaemonSet served was first seen without the label that it selects. */
export function labelLostAt({ id }: DaemonSet, node: Node, { memory, now }: RuleContext): number | undefined {
  const at = memory?.get(id)?.labelLostAt[keyOf(node)];
  return stillCounts(at, now) ? at : undefined;
}

/** When the current template was first seen, if another was seen before it. */
export const templateChangedAt = ({ id }: DaemonSet, { memory }: RuleContext): number | undefined =>
  memory?.get(id)?.templates?.slice(1).at(-1)?.seenAt;

/** The longest start of a revision: among its pods that still serve, or else among those that did. */
export function slowestStartOf(
  { id }: DaemonSet,
  { hash }: Revision,
  serving: readonly Pod[],
  context: RuleContext,
): number | undefined {
  const { lastServed } = context.memory?.get(id) ?? {};
  return slowestStartAmong(serving, context) ?? (lastServed?.revision === hash ? lastServed.slowestStartMs : undefined);
}

/** When a DaemonSet that used to serve was found deleted, if that was recently. */
export function deletionOf(id: string, { memory, now }: RuleContext): { at: number; critical: boolean } | undefined {
  const { goneAt, critical = false, ignored } = memory?.get(id) ?? {};
  return !ignored && stillCounts(goneAt, now) ? { at: goneAt, critical } : undefined;
}
