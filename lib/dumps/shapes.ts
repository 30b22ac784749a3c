// The fields that judging reads, with their types. An API server guarantees these; a file that was edited does not.
// Those of a Pod and a Node come from their declaration in kubernetes/protobuf, so add a new one there.

import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { condition, labelSelector, objectMeta } from '../kubernetes/protobuf/meta.ts';
import { nodeSpec, nodeStatus } from '../kubernetes/protobuf/node.ts';
import { container, podSpec, podStatus, port, toleration } from '../kubernetes/protobuf/pod.ts';
import * as declared from '../kubernetes/protobuf/schema.ts';

const text = z.string().optional();
const count = z.number().optional();
const labels = z.record(z.string(), z.string()).optional();
const part = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).optional();

// PyYAML writes a space for the T. A time without a zone would be read as local, so it is refused.
const ZONED_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)$/;
const isTime = (value: string) => ZONED_TIME.test(value) && !Number.isNaN(Date.parse(value));
// Kubernetes itself writes null for a time that is not set.
const time = z.string().refine(isTime, 'expected a time such as 2026-01-31T09:00:00Z').nullish();
// Names become words of suggested commands, where one such as --server=URL would be an option.
const objectName = z
  .string()
  .min(1)
  .regex(/^(?!-)/, 'expected a name that does not start with -');
const textOrNumber = z.union([z.string(), z.number()], 'expected a string or a number');

type DeclaredType = declared.Type<unknown> & { fields?: declared.Fields; inner?: declared.Field<unknown> };

const SCALARS = new Map<DeclaredType, z.ZodType>([
  [declared.string, z.string()],
  [declared.integer, z.number()],
  [declared.boolean, z.boolean()],
  [declared.quantity, textOrNumber],
  [declared.time, time],
]);

/** What only a dump or a DaemonSet's template needs, and so is not worth decoding from every live pod. */
const DUMP_ONLY = new Map<DeclaredType, z.ZodRawShape>([
  [objectMeta, { name: objectName, generation: count }],
  [condition, { lastHeartbeatTime: time }],
  [podSpec, { nodeName: objectName.optional(), hostPID: z.boolean().optional(), priorityClassName: text }],
  [container, { image: text }],
  [port, { containerPort: count }],
  [toleration, { tolerationSeconds: count }],
]);

function objectShapeOf(message: DeclaredType): z.ZodObject {
  const fields = Object.entries(message.fields ?? {})
    .filter(([, { rule, type }]) => rule !== 'optional' || type !== declared.anything)
    .map(([name, field]) => [name, field.isRequired ? fieldShapeOf(field) : fieldShapeOf(field).optional()] as const);
  return z.object({ ...Object.fromEntries(fields), ...DUMP_ONLY.get(message) });
}

const shapeOf = (type: DeclaredType): z.ZodType =>
  SCALARS.get(type) ?? (type.inner ? shapeOf(type.inner.type) : objectShapeOf(type));

function fieldShapeOf({ rule, type }: declared.Field<unknown>): z.ZodType {
  if (rule === 'repeated') return z.array(shapeOf(type));
  if (rule !== 'map') return shapeOf(type);
  const { value } = (type as declared.Message<unknown>).fields as { value: declared.Field<unknown> };
  return z.record(z.string(), shapeOf(value.type));
}

const metadata = objectShapeOf(objectMeta);
const namespaced = metadata.extend({ namespace: objectName });
const podSpecShape = shapeOf(podSpec);

export const nodeShape = z.object({ metadata, spec: shapeOf(nodeSpec).optional(), status: shapeOf(nodeStatus) });

// Kubernetes writes null for a node with no driver.
export const csiNodeShape = z.object({
  metadata,
  spec: z.object({ drivers: z.array(z.object({ name: z.string() })).nullish() }),
});

export const podShape = z.object({ metadata: namespaced, spec: podSpecShape, status: shapeOf(podStatus) });

/** What tells a daemon's role, and so is read of a template alone. */
export const roleFields = {
  command: z.array(z.string()).optional(),
  args: z.array(z.string()).optional(),
  env: z.array(z.looseObject({ name: text, value: text })).optional(),
  volumeMounts: z.array(z.looseObject({ name: text, subPath: text, readOnly: z.boolean().optional() })).optional(),
};
const withRoles = z.array(objectShapeOf(container).extend(roleFields)).optional();
const templateSpec = objectShapeOf(podSpec).extend({ containers: withRoles, initContainers: withRoles });

export const daemonSetShape = z.object({
  // Without its UID none of its pods could be told from those of an earlier DaemonSet.
  metadata: namespaced.extend({ uid: z.string() }),
  spec: z.object({
    selector: shapeOf(labelSelector).optional(),
    minReadySeconds: count,
    template: z.object({ metadata: part({ labels, annotations: labels }), spec: templateSpec }),
    updateStrategy: part({
      type: text,
      rollingUpdate: part({ maxSurge: textOrNumber.optional(), maxUnavailable: textOrNumber.optional() }),
    }),
  }),
  status: z.object({
    observedGeneration: count,
    desiredNumberScheduled: count,
    currentNumberScheduled: count,
    updatedNumberScheduled: count,
    numberReady: count,
    numberMisscheduled: count,
  }),
});

export const revisionShape = z.object({
  metadata: namespaced,
  revision: z.number(),
  data: part({ spec: part({ template: part({ spec: podSpecShape.optional() }) }) }),
});

export const eventShape = z.object({
  metadata: namespaced,
  involvedObject: z.object({ kind: text, uid: text, fieldPath: text }),
  type: text,
  count,
  reason: text,
  message: text,
  eventTime: time,
  lastTimestamp: time,
  series: part({ lastObservedTime: time, count }),
});

/** The first field that does not have its type, in words. */
export function schemaErrorIn(object: unknown, shape: z.ZodType): string | undefined {
  const [issue] = shape.safeParse(object).error?.issues ?? [];
  return issue && `${toDotPath(issue.path)}: ${issue.message.replace('Invalid input: ', '')}`;
}
