import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { YAMLParseError } from 'yaml';
import type * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { decodeText } from '../../base/encoding.ts';
import { InputError, messageOf } from '../../base/errors.ts';
import { lineOf, parseYaml } from '../../base/yaml.ts';
import {
  clusterSchemaFor,
  contextSchemaFor,
  fileSchema,
  userSchemaFor,
  type ClusterEntry,
  type EntryKind,
  type UserEntry,
} from './entries.ts';

/** A context, with the entries that it names. */
export interface Context {
  name: string;
  namespace?: string;
  cluster: ClusterEntry;
  user: UserEntry;
  /** The ServiceAccount of the pod that this process runs in. */
  inCluster?: boolean;
  /** The file that --kubeconfig or KUBECONFIG names, unless that is several. */
  kubeconfig?: string;
  /** Those of all contexts in the same kubeconfig. */
  allNames?: string[];
}

type KubeconfigFile = z.output<typeof fileSchema> & { path: string };

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

function checked<Value>(schema: z.ZodType<Value>, value: unknown, what: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues.map(({ path, message }) => `${toDotPath(path) || 'its content'}: ${message}`);
  throw new InputError(`cannot read ${what}: ${issue?.replace('Invalid input: ', '') ?? ''}`);
}

// The parser's messages can quote the file, which holds credentials. So neither they nor their errors are passed on.
function faultIn(text: string | undefined, error: unknown): string {
  if (text === undefined) return messageOf(error);
  if (!(error instanceof YAMLParseError)) return 'a YAML alias cannot be resolved';
  return `it is not valid YAML at line ${lineOf(error, text)} (${error.code.toLowerCase().replaceAll('_', ' ')})`;
}

function readFile(path: string): KubeconfigFile {
  let text: string | undefined;
  let documents: unknown[] | string;
  try {
    text = decodeText(readFileSync(path)).replace(/\r\n?/g, '\n');
    documents = parseYaml(text);
  } catch (error) {
    documents = faultIn(text, error);
  }
  if (typeof documents === 'string') throw new InputError(`cannot read the kubeconfig ${path}: ${documents}`);
  return { ...checked(fileSchema, documents[0] ?? {}, `the kubeconfig ${path}`), path };
}

/** The first file that has the name decides, as for kubectl. */
function findEntry<Entry>(
  files: readonly KubeconfigFile[],
  kind: EntryKind,
  name: string,
  schemaFor: (file: string) => z.ZodType<Entry>,
): Entry | undefined {
  for (const file of files) {
    const [entry, twin] = file[`${kind}s`]?.filter((each) => each?.name === name) ?? [];
    const what = `the ${kind} "${name}" in the kubeconfig ${file.path}`;
    if (twin) throw new InputError(`cannot read ${what}: there are two of that name.`);
    if (entry) return checked(schemaFor(file.path), entry[kind] ?? {}, what);
  }
  return undefined;
}

const namesIn = (files: readonly KubeconfigFile[]) => [
  ...new Set(files.flatMap(({ contexts = [] }) => contexts.flatMap((each) => each?.name ?? []))),
];

function contextIn(files: readonly KubeconfigFile[], chosen: string | undefined): Context {
  const name = chosen ?? files.find((file) => file['current-context'])?.['current-context'] ?? '';
  const context = findEntry(files, 'context', name, contextSchemaFor);
  const cluster = context && findEntry(files, 'cluster', context.cluster, clusterSchemaFor);
  if (!cluster) {
    const problem = name ? `no usable context "${name}"` : 'no current context';
    const known = namesIn(files).join(', ') || 'none';
    throw new InputError(`the kubeconfig has ${problem}. Choose one with --context; it has: ${known}.`);
  }
  const user = context.user === undefined ? {} : findEntry(files, 'user', context.user, userSchemaFor);
  const { namespace } = context;
  if (user) return { name, namespace, cluster, user };
  // Such a server is sent no credentials anyway.
  if (cluster.server.startsWith('http:')) return { name, namespace, cluster, user: {} };
  throw new InputError(`the context "${name}" names the user "${context.user ?? ''}", which the kubeconfig lacks.`);
}

const podContext = (host: string, port = '443'): Context => ({
  name: 'inClusterContext',
  cluster: {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt`,
  },
  user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  inCluster: true,
});

function usualPaths(): string[] {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}

const readFiles = (kubeconfig: string | undefined) =>
  (kubeconfig === undefined ? usualPaths().filter((file) => existsSync(file)) : [kubeconfig]).map(readFile);

const noKubeconfig = () =>
  new InputError(`found no kubeconfig at ${usualPaths().join(', ')}. Name one with --kubeconfig or KUBECONFIG.`);

/** Looks where kubectl does: the flag, then KUBECONFIG, then ~/.kube/config, then the pod's own account. */
export function findContext(kubeconfig: string | undefined, chosen: string | undefined): Context {
  const files = readFiles(kubeconfig);
  const named = kubeconfig ?? (process.env.KUBECONFIG && files.length === 1 ? files[0]?.path : undefined);
  if (files.length > 0) return { ...contextIn(files, chosen), kubeconfig: named, allNames: namesIn(files) };

  const { KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;
  const own = KUBERNETES_SERVICE_HOST ? podContext(KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT) : undefined;
  if (own && [undefined, own.name].includes(chosen)) return own;
  throw noKubeconfig();
}

/** The names of all contexts, including those that could not be used. */
export function contextNames(kubeconfig: string | undefined): string[] {
  const files = readFiles(kubeconfig);
  if (files.length === 0) throw noKubeconfig();
  return namesIn(files);
}

/**
 * Tools give every cluster the same names, such as `default` or `kubernetes`. Of several such files only the first
 * counts, and a scan of many contexts would pass over the clusters of the others.
 */
export function requireUnshadowed(kubeconfig: string | undefined, name: string): void {
  const files = readFiles(kubeconfig);
  const { server } = contextIn(files, name).cluster;
  for (const file of files) {
    const context = findEntry([file], 'context', name, contextSchemaFor);
    const own = context && findEntry([file], 'cluster', context.cluster, clusterSchemaFor);
    if (own === undefined || own.server === server) continue;
    throw new InputError(
      `the context "${name}" leads to ${own.server} in ${file.path}, but an earlier file of KUBECONFIG uses the same names for ${server}. Rename its context, cluster and user, or scan each file with --kubeconfig.`,
    );
  }
}
