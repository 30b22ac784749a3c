import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { InputError, messageOf } from '../../config/input-error.ts';
import type { ClusterView } from '../../coverage/model.ts';
import { compactDaemonSet } from '../compact/daemonset.ts';
import { compactCreateEvent } from '../compact/event.ts';
import { compactNode } from '../compact/node.ts';
import { compactPod } from '../compact/pod.ts';
import type { RawEvent } from '../raw.ts';

const HOW_TO_DUMP = 'Make a dump with: kubectl get nodes,daemonsets,controllerrevisions,pods,events -A -o json';

async function itemsIn(file: string): Promise<{ kind?: string }[]> {
  try {
    const json = file === '-' ? await text(process.stdin) : await readFile(file, 'utf8');
    const { items } = JSON.parse(json) as { items?: unknown };
    if (!Array.isArray(items)) throw new Error('it is not a list of Kubernetes objects');
    return items as { kind?: string }[];
  } catch (error) {
    throw new InputError(`cannot read ${file}: ${messageOf(error)}\n${HOW_TO_DUMP}`, { cause: error });
  }
}

export async function readDump(file: string): Promise<ClusterView> {
  const { Node = [], DaemonSet = [], Pod = [], Event } = Object.groupBy(await itemsIn(file), ({ kind }) => kind ?? '');
  const daemonSets = DaemonSet.map(compactDaemonSet);
  if (Node.length === 0) throw new InputError(`${file} holds no Nodes.\n${HOW_TO_DUMP}`);
  if (Pod.length === 0 && daemonSets.some(({ status }) => status.current > 0)) {
    throw new InputError(`${file} holds no Pods, although a DaemonSet's status counts some.\n${HOW_TO_DUMP}`);
  }
  return {
    nodes: Node.map(compactNode),
    daemonSets,
    pods: Pod.map(compactPod),
    createEvents: Event?.flatMap((event) => compactCreateEvent(event as RawEvent) ?? []),
  };
}
