import type { DaemonSet, Revision } from '../model.ts';
import type { NextStep } from '../rule.ts';
import { yamlToUndo, type TemplateChange } from './template-changes.ts';

/** A longer one would be cut off in the finding. */
const LONGEST_YAML = 400;

export interface Regression {
  good: Revision;
  changes: readonly TemplateChange[];
}

function restoring(changes: readonly TemplateChange[]): string {
  const yaml = yamlToUndo(changes);
  return yaml && yaml.length <= LONGEST_YAML ? `, so that the DaemonSet has: ${yaml}` : '';
}

/** In the terms of the DaemonSet's owner, which would revert a `rollout undo`. Helm 4 would fail its next upgrade on it. */
export function wayBack(daemonSet: DaemonSet, { good, changes }: Regression): NextStep {
  const { namespace, name, manager, helmRelease, updates } = daemonSet;
  const byHand = updates === 'on-delete' ? ' Then delete the failing pods.' : '';
  if (manager === undefined) {
    return {
      advice: `Go back to revision ${good.number}.${byHand}`,
      command: ['kubectl', '-n', namespace, 'rollout', 'undo', `daemonset/${name}`, `--to-revision=${good.number}`],
    };
  }
  if (!helmRelease) return { advice: `Revert the change in ${manager}${restoring(changes)}.${byHand}` };

  // Nothing on the DaemonSet says which revision of the release changed it. Without a number, Helm goes back by one, so
  // a second person who pasted that command would return to the bad one.
  return {
    advice: `Roll ${manager} back, giving helm rollback the number of the last good revision.${byHand} Correct its chart or values too${restoring(changes)}.`,
    command: ['helm', '-n', helmRelease.namespace, 'history', helmRelease.name],
  };
}
