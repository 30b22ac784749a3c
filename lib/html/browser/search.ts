import { instanceIdOf } from '../../kubernetes/provider-id.ts';
import type { MapData, MapNode } from './data.ts';

/** The domain keeps its first dot. An IP address has none. */
export function splitName(name: string): { host: string; domain: string } {
  const [host = '', domain = ''] = name.split(/(?=\.[a-z])(.*)/s);
  return { host, domain };
}

export const aliasesOf = ({ providerId, ips }: MapNode): string[] => [instanceIdOf(providerId) ?? [], ips].flat();

const termsOf = (node: MapNode) => [node.name, node.pool, ...aliasesOf(node)].map((term) => term.toLowerCase());

const wholeTermsOf = (node: MapNode) => [...termsOf(node), splitName(node.name).host, node.providerId?.toLowerCase()];

/** As Prometheus gives an instance or a target, such as 10.0.3.2:9100 or https://[fd00::2]:10250/metrics. */
const ENDPOINT = /^(?:https?:\/\/)?(?:\[(.+)\]|([^:/]+))(?::\d*)?(?:\/.*)?$/;

/** If its node has gone, 10.0.3.20 is no answer to 10.0.3.2. */
const ADDRESS = /^(ip-)?\d+([.-]\d+){3}$/;

/** Takes a node as kubectl, an alert or a cloud names it. A whole value wins over partial matches. */
export function searchNodes({ nodes }: MapData, search: string): MapNode[] {
  const typed = search
    .trim()
    .toLowerCase()
    .replace(/^(nodes?|no)\//, '');
  const [, inBrackets, host] = ENDPOINT.exec(typed) ?? [];
  for (const wanted of new Set([typed, instanceIdOf(typed) ?? inBrackets ?? host ?? typed])) {
    const found = nodes.filter((node) => wholeTermsOf(node).includes(wanted));
    if (found.length > 0) return found;
  }
  return ADDRESS.test(typed) ? [] : nodes.filter((node) => termsOf(node).some((term) => term.includes(typed)));
}
