import { join } from 'node:path';
import { ROOT } from '../../support/run.ts';

// `with-nodes` unpacks these.
export const PROGRAMS = join(ROOT, '.tools/nodes/bin');
export const CNI_PLUGINS = join(ROOT, '.tools/nodes/cni');
export const BUSYBOX = join(PROGRAMS, 'busybox');
