import type { ListSchema } from './list.ts';
import { always, message, optional, repeated, string, type Decoded } from './schema.ts';

const csiNode = message({
  metadata: optional(
    1,
    message({ name: optional(1, string), uid: optional(5, string), resourceVersion: optional(6, string) }),
  ),
  spec: optional(2, message({ drivers: repeated(1, message({ name: always(1, string) })) })),
});

export type CsiNodeFields = Decoded<typeof csiNode>;

export const csiNodeList: ListSchema<CsiNodeFields> = { kind: 'CSINodeList', item: csiNode };
