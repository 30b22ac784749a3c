import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

// Each of jest's two workers draws from its own half, so that two labs starting together cannot pick the same port.
const PORTS_EACH = 6_000;
const firstPort = 20_000 + (Number(process.env.JEST_WORKER_ID ?? 0) % 2) * PORTS_EACH;

const handedOut = new Set<number>();

const isFree = (port: number) =>
  new Promise<boolean>((resolve) => {
    const server = createServer().on('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });

/** From below the ephemeral range, where no outgoing connection can take it while its server starts or restarts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = firstPort + randomInt(PORTS_EACH);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await isFree(port)) return port;
  }
}
