import type { DaemonSet, Revision } from '../model.ts';
import type { NextStep } from '../rule.ts';
import { yamlToUndo, type TemplateChange } from './template-changes.ts';

/** A longer one would be cut off in the finding. */
const LONGEST_YAML = 400;

export interface Regression {
  bad: Revision;
  good: Revision;
  changes: readonly TemplateChange[];
  /** So recent that no other deploy is likely to have followed it. */
  isJustDeployed: boolean;
}

function restoring(changes: readonly TemplateChange[]): string {
  const yaml = yamlToUndo(changes);
  return yaml && yaml.length <= LONGEST_YAML ? `, so that the DaemonSet has: ${yaml}` : '';
}

/** In the terms of the DaemonSet's owner, which would revert a `rollout undo`. Helm 4 would fail its next upgrade on it. */
export function wayBack(daemonSet: DaemonSet, { bad, good, changes, isJustDeployed }: Regression): NextStep {
  const { namespace, name, manager, helmRelease, updates } = daemonSet;
  const byHand = updates === 'on-delete' ? ' Then delete the failing pods.' : '';
  if (manager === undefined) {
    return {
      advice: `Go back to revision ${good.number}.${byHand}`,
      command: ['kubectl', '-n', namespace, 'rollout', 'undo', `daemonset/${name}`, `--to-revision=${good.number}`],
    };
  }
  if (!helmRelease) return { advice: `Revert the change in ${manager}${restoring(changes)}.${byHand}` };

  // Without a number, Helm goes back by one release, and nothing on the DaemonSet says which release changed it.
  const isLastRelease = isJustDeployed && good.number === bad.number - 1;
  const how = isLastRelease ? '' : ' with helm rollback, to the last good release in its history';
  return {
    advice: `Roll ${manager} back${how}.${byHand} Correct its chart or values too${restoring(changes)}.`,
    command: ['helm', '-n', helmRelease.namespace, isLastRelease ? 'rollback' : 'history', helmRelease.name],
  };
}
