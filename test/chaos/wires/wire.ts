import { once } from 'node:events';
import type { ClientRequest, IncomingMessage, Server, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { LOOPBACK } from '../../lab/ports.ts';
import type { Workspace } from '../../lab/workspace.ts';
import type { Mishap } from '../weather.ts';

export type Handler = (incoming: IncomingMessage, body: Buffer, outgoing: ServerResponse) => Promise<unknown>;

/** Serves until the lab stops, and returns its host and port. If the handler throws, the caller is cut off. */
export async function serve(workspace: Workspace, server: Server, handle: Handler): Promise<string> {
  server.keepAliveTimeout = 0;
  server.on('request', async (incoming, outgoing) => {
    try {
      await handle(incoming, Buffer.concat(await incoming.toArray()), outgoing);
    } catch {
      outgoing.destroy();
    }
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  workspace.onClose(() => server.close().closeAllConnections());
  return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

export const answerTo = (request: ClientRequest, body: Buffer): Promise<IncomingMessage> =>
  new Promise((resolve, reject) => request.on('response', resolve).on('error', reject).end(body));

export const reply = (outgoing: ServerResponse, status: number, body: object, headers = {}) =>
  outgoing.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** Hands on the answer to a call that has taken effect, unless a mishap keeps it back. */
export async function handOn(answer: IncomingMessage, outgoing: ServerResponse, mishap?: Mishap): Promise<void> {
  if (mishap && mishap !== 'cut off in mid-answer') {
    answer.destroy();
    if (mishap === 'cut off after taking effect') outgoing.destroy();
    return;
  }
  outgoing.writeHead(answer.statusCode!, answer.headers).flushHeaders();
  if (!mishap) return pipeline(answer, outgoing);

  const [first = Buffer.alloc(0)] = await answer.take(1).toArray();
  outgoing.write(first.subarray(0, first.length / 2), () => outgoing.destroy());
}
