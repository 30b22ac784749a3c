import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { timestamp } from '../../../lib/base/time.ts';
import type { ListSchema } from '../../../lib/kubernetes/protobuf/list.ts';
import { nodeList } from '../../../lib/kubernetes/protobuf/node.ts';
import { podList } from '../../../lib/kubernetes/protobuf/pod.ts';
import { encodeItem } from '../../support/protobuf.ts';
import {
  CREATED,
  generatedDaemonSet,
  generatedNode,
  generatedRevision,
  nodeName,
  podTemplate,
  REVISION,
  uidOf,
} from './objects.ts';

export interface Size {
  nodes: number;
  daemonSets: number;
  othersPerNode: number;
}

/** 100,000 daemon pods and 50,000 others. */
export const LARGEST: Size = { nodes: 5000, daemonSets: 20, othersPerNode: 10 };

export const NOTHING: Generated = { length: 0, at: () => '' };

/** A list whose items are made as they are read. */
export interface Generated {
  length: number;
  at(index: number): string;
  /** For the kinds that an API server can send so. */
  protobuf?: { schema: ListSchema<unknown>; at(index: number): Buffer };
}

const encodedTemplates = new Map<string, Map<number, string>>();

/** A field has its length before it, so a template is encoded once for each length of a node's name. */
export function encodedPod(template: string, id: string, node: string, fill = (text: string) => text): Buffer {
  const [anyId, anyNode] = ['@ID'.padEnd(id.length, '#'), '@NODE'.padEnd(node.length, '#')];
  const byLength = encodedTemplates.get(template) ?? new Map();
  if (!byLength.has(node.length)) {
    const pod = JSON.parse(template.replaceAll('@ID', anyId).replaceAll('@NODE', anyNode));
    encodedTemplates.set(template, byLength.set(node.length, encodeItem(podList, pod).toString('latin1')));
  }
  return Buffer.from(fill(byLength.get(node.length).replaceAll(anyId, id).replaceAll(anyNode, node)), 'latin1');
}

const daemonPod = (index: number, crashing: boolean) =>
  podTemplate({ kind: 'DaemonSet', name: `agent-${index}`, uid: uidOf(3, index) }, crashing);

/** The JSON of a generated pod, as if it had been created at `since` and were not Ready yet. */
export const asStarting = (pod: string, since: string): string =>
  pod
    .replaceAll(CREATED, since)
    .replaceAll('"ready":true', '"ready":false')
    .replaceAll('Ready","status":"True"', 'Ready","status":"False"');

export class GeneratedFleet {
  readonly size: Size;
  #templates: string[] = [];
  #crashing = 0;
  #revisions: object[] = [];
  /** The pods that differ from their template. */
  readonly #ownPods = new Map<string, string>();

  constructor(size: Size) {
    this.size = size;
    this.crash(0);
  }

  /** From now on, the first `count` DaemonSets crash on every node. */
  crash(count: number): void {
    const { daemonSets, othersPerNode } = this.size;
    this.#crashing = count;
    this.#templates = Array.from({ length: daemonSets + othersPerNode }, (_, index) =>
      index < daemonSets
        ? daemonPod(index, index < count)
        : podTemplate({ kind: 'ReplicaSet', name: `app-${index}`, uid: uidOf(5, index) }, false),
    );
  }

  /** The pods that crashed have just become Ready, so they have yet to prove themselves. */
  mend(): void {
    const count = this.#crashing;
    this.crash(0);
    for (let index = 0; index < count; index++)
      this.#templates[index] = this.#templates[index].replaceAll(CREATED, timestamp(Date.now()));
  }

  /** From now on, one DaemonSet's pod crashes on one node. */
  crashPod(daemonSet: number, node: number): void {
    this.#ownPods.set(`${daemonSet}@${node}`, daemonPod(daemonSet, true));
  }

  /** The first DaemonSet gets a revision whose pods run on these nodes from the time returned, and never turn Ready. */
  rollOut(nodes: readonly number[]): number {
    const now = timestamp(Date.now());
    const old = JSON.parse(this.#templates[0]);
    this.#templates[0] = JSON.stringify({ ...old, status: { ...old.status, startTime: CREATED } });
    const unready = asStarting(this.#templates[0], now).replace(REVISION, 'new');
    for (const node of nodes) this.#ownPods.set(`0@${node}`, unready);
    this.#revisions = [generatedRevision(1, REVISION, CREATED), generatedRevision(2, 'new', now)];
    return Date.parse(now);
  }

  get controllerrevisions(): Generated {
    return { length: this.#revisions.length, at: (index) => JSON.stringify(this.#revisions[index]) };
  }

  /** Only the first DaemonSet has any. */
  get podsOfRevisions(): Generated {
    return this.#pods(1);
  }

  get nodes(): Generated {
    return {
      length: this.size.nodes,
      at: (index) => JSON.stringify(generatedNode(index)),
      protobuf: { schema: nodeList, at: (index) => encodeItem(nodeList, generatedNode(index)) },
    };
  }

  get daemonsets(): Generated {
    const { nodes, daemonSets } = this.size;
    return {
      length: daemonSets,
      at: (index) => JSON.stringify(generatedDaemonSet(index, nodes, index < this.#crashing ? 0 : nodes)),
    };
  }

  get poddisruptionbudgets(): Generated {
    return NOTHING;
  }

  get unboundPods(): Generated {
    return NOTHING;
  }

  pods({ node = undefined as number | undefined, onlyDaemons = false } = {}): Generated {
    return this.#pods(onlyDaemons ? this.size.daemonSets : this.#templates.length, node);
  }

  #pods(perNode: number, node?: number): Generated {
    const partsOf = (index: number) => {
      const [on, slot] = [node ?? Math.floor(index / perNode), index % perNode];
      const id = (on * this.#templates.length + slot).toString(16).padStart(8, '0');
      const template = this.#ownPods.get(`${slot}@${on}`) ?? this.#templates[slot];
      return [template, id, nodeName(on)] as const;
    };
    const filled = (template: string, id: string, on: string) => template.replaceAll('@ID', id).replaceAll('@NODE', on);
    return {
      length: perNode * (node === undefined ? this.size.nodes : 1),
      at: (index) => filled(...partsOf(index)),
      protobuf: { schema: podList, at: (index) => encodedPod(...partsOf(index)) },
    };
  }

  /** Indented as kubectl does it. */
  async dumpTo(file: string): Promise<void> {
    const lists = [this.nodes, this.daemonsets, this.pods()];
    const indented = (item: string) => `\n${JSON.stringify(JSON.parse(item), null, 4)}`.replaceAll('\n', '\n        ');
    function* text() {
      let separator = '{\n    "apiVersion": "v1",\n    "items": [';
      for (const list of lists) {
        for (let index = 0; index < list.length; index++, separator = ',') yield separator + indented(list.at(index));
      }
      yield '\n    ],\n    "kind": "List"\n}\n';
    }
    await pipeline(text(), createWriteStream(file, { highWaterMark: 1 << 22 }));
  }
}
