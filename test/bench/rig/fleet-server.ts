import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzip } from 'node:zlib';
import { SECOND_MS } from '../../../lib/base/time.ts';
import { PROTOBUF } from '../../../lib/kubernetes/protobuf/list.ts';
import { LOOPBACK } from '../../lab/ports.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { encodeEvent, encodeList, PROTOBUF_WATCH } from '../../support/protobuf.ts';
import { aStatus, listKindAt } from '../../support/scripted-server.ts';
import { NOTHING, type Generated, type GeneratedFleet } from './fleet.ts';
import { nodeIndex } from './objects.ts';

/** What a call from Lambda to a real API server takes, besides the time to send its answer. */
export const KUBERNETES_CALL_MS = 50;

/** An API server does not repeat this in each item of a list. */
const TYPE = /^\{"apiVersion":"[^"]+","kind":"[^"]+",/;
/** As an API server does. */
const GZIP_ABOVE_BYTES = 128 * 1024;

function listAt(fleet: GeneratedFleet, resource: string, query: URLSearchParams): Generated {
  if (['nodes', 'daemonsets', 'controllerrevisions', 'poddisruptionbudgets'].includes(resource)) return fleet[resource];
  const node = query.get('fieldSelector')?.replace('spec.nodeName=', '');
  if (resource !== 'pods') return NOTHING;
  if (node === '') return fleet.unboundPods;
  if (query.get('labelSelector')?.includes(' in (')) return fleet.podsOfRevisions;
  return fleet.pods({ node: node && nodeIndex(node), onlyDaemons: query.has('labelSelector') });
}

function pageOf(list: Generated, kind: string, query: URLSearchParams, accept: string): { type: string; body: Buffer } {
  const start = Number(query.get('continue'));
  const end = Math.min(list.length, start + Number(query.get('limit') ?? Infinity));
  const metadata = { resourceVersion: '1', continue: end < list.length ? `${end}` : undefined };
  const indexes = Array.from({ length: end - start }, (_, index) => start + index);
  if (list.protobuf && accept.startsWith(PROTOBUF)) {
    const { schema, at } = list.protobuf;
    return { type: PROTOBUF, body: Buffer.concat(encodeList(schema, metadata, indexes.map(at))) };
  }
  const items = indexes.map((index) => list.at(index).replace(TYPE, '{'));
  const body = Buffer.from(`{"kind":"${kind}","metadata":${JSON.stringify(metadata)},"items":[${items.join()}]}`);
  return { type: 'application/json', body };
}

function sendPage(
  list: Generated,
  query: URLSearchParams,
  { url, headers }: IncomingMessage,
  response: ServerResponse,
) {
  const { type, body } = pageOf(list, listKindAt(url.split('?')[0]), query, headers.accept ?? '');
  response.setHeader('Content-Type', type);
  if (body.length <= GZIP_ABOVE_BYTES || headers['accept-encoding'] !== 'gzip') response.end(body);
  else gzip(body, { level: 1 }, (_, zipped) => response.setHeader('Content-Encoding', 'gzip').end(zipped));
}

/** It ends when the client asked it to, as a real one does. */
function openWatch(list: Generated, query: URLSearchParams, { headers }: IncomingMessage, response: ServerResponse) {
  const schema = headers.accept?.startsWith(PROTOBUF) ? list.protobuf?.schema : undefined;
  response.setHeader('Content-Type', schema ? PROTOBUF_WATCH : 'application/json');
  const timer = setTimeout(() => response.end(), Number(query.get('timeoutSeconds')) * SECOND_MS);
  response.on('close', () => clearTimeout(timer)).flushHeaders();
  return {
    isOpen: () => !response.writableEnded,
    send: (type: string, object: object) =>
      response.write(schema ? encodeEvent(schema, type, object) : `${JSON.stringify({ type, object })}\n`),
  };
}

/** Serves a generated fleet as an API server would, for sizes that the lab's etcd cannot hold. Writes change nothing. */
export async function serveFleet(workspace: Workspace, fleet: GeneratedFleet, { delayMs = 0 } = {}) {
  const [key, cert] = [workspace.path('fleet.key'), workspace.path('fleet.crt')];
  const subject = ['-subj', '/CN=fleet', '-addext', `subjectAltName=IP:${LOOPBACK}`];
  await workspace.output({
    command: ['openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
  });

  const requests: string[] = [];
  const watches = new Map<string, ReturnType<typeof openWatch>>();
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    if (delayMs > 0) await sleep(delayMs);
    const { method, url } = request;
    const { pathname, searchParams: query } = new URL(url, 'https://fleet');
    const [parent, last] = pathname.split('/').slice(-2);
    requests.push(`${method} ${url}`);
    if (query.has('dryRun') && last === 'pods') request.pipe(response);
    else if (method !== 'GET') response.end(JSON.stringify(last === 'token' ? { status: { token: 'bench' } } : {}));
    else if (query.has('watch')) watches.set(last, openWatch(listAt(fleet, last, query), query, request, response));
    else if (parent === 'namespaces') response.end(JSON.stringify({ metadata: { name: last, uid: 'bench' } }));
    else if (parent === 'events') response.writeHead(404).end(JSON.stringify(aStatus(404, 'no such Event')));
    else if (parent === 'nodes') response.end(fleet.nodes.at(nodeIndex(last)));
    else if (parent === 'daemonsets') response.end(fleet.daemonsets.at(Number(last.replace('agent-', ''))));
    else sendPage(listAt(fleet, last, query), query, request, response);
  });
  server.keepAliveTimeout = 0;
  const sockets: Socket[] = [];
  server.on('secureConnection', (socket) => sockets.push(socket));
  /** Before encryption, in both directions. */
  const traffic = () => sockets.reduce((sum, { bytesRead, bytesWritten }) => sum + bytesRead + bytesWritten, 0);
  await once(server.listen(0, LOOPBACK), 'listening');
  workspace.onClose(() => server.close().closeAllConnections());

  const credentials = {
    server: `https://${LOOPBACK}:${server.address().port}`,
    certificateAuthority: readFileSync(cert, 'utf8'),
    token: 'bench',
  };
  return { credentials, requests, watches, traffic };
}
