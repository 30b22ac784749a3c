import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** A proxy to DynamoDB that can keep back the answer to one write, which has taken effect, and do something instead. */
export async function tripwire(upstream: string) {
  let armed;
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const [answer] = await once(request(upstream, { method: 'POST', headers: incoming.headers }).end(body), 'response');
    const counts = incoming.headers['x-amz-target'].endsWith('PutItem') && armed && body.includes(armed.mentioning);
    if (counts && --armed.remaining === 0) return armed.trip();
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    afterWrite: (remaining: number, mentioning: string, action: () => Promise<void>) =>
      new Promise((resolve) => (armed = { remaining, mentioning, trip: () => resolve(action()) })),
    close: () => server.close().closeAllConnections(),
  };
}
