import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { listKindAt } from '../support/scripted-server.ts';

const OPERATOR = 'arn:aws:iam::123456789012:user/sam';

/** `answer` gives a status and a body. A string is sent as it is, anything else as JSON. */
async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, body] = answer(request, await text(request));
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** The calls that the CLI makes of a deployed stack, over items in DynamoDB's own form. It checks no write's condition. */
export async function startAws(items = []) {
  const table = new Map(items.map((item) => [`${item.pk.S} ${item.sk.S}`, item]));
  const operations = {
    GetItem: ({ Key }) => ({ Item: table.get(`${Key.pk.S} ${Key.sk.S}`) }),
    PutItem: ({ Item }) => void table.set(`${Item.pk.S} ${Item.sk.S}`, Item),
    Query: ({ ExpressionAttributeValues: values }) => ({
      Items: [...table.values()]
        .filter(({ pk, sk }) => pk.S === values[':pk'].S && sk.S.startsWith(values[':prefix']?.S ?? ''))
        .sort((a, b) => (a.sk.S < b.sk.S ? -1 : 1)),
    }),
    GetQueueUrl: ({ QueueName }) => ({ QueueUrl: `${server.url}/${QueueName}` }),
    SendMessageBatch: () => ({ Successful: [] }),
  };
  const server = await serve(({ headers }, body) => {
    if (body.includes('Action=GetCallerIdentity')) {
      const result = `<GetCallerIdentityResult><Arn>${OPERATOR}</Arn><Account>123456789012</Account></GetCallerIdentityResult>`;
      return [200, `<GetCallerIdentityResponse>${result}</GetCallerIdentityResponse>`];
    }
    const operation = operations[headers['x-amz-target']?.split('.')[1]];
    if (!operation) return [400, { __type: 'AccessDeniedException', message: 'not allowed' }];
    return [200, operation(JSON.parse(body)) ?? {}];
  });
  const env = {
    AWS_ENDPOINT_URL: server.url,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'dummy',
    AWS_SECRET_ACCESS_KEY: 'dummy',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { ...server, env };
}

/** An API server that holds these objects, by path. Any other list is empty. Writes are noted and change nothing. */
export async function startCluster(objects) {
  const writes = [];
  const server = await serve(({ method, url }, body) => {
    const [path] = url.split('?');
    if (method !== 'GET') {
      writes.push({ method, url, body: JSON.parse(body) });
      return [200, body];
    }
    if (path in objects) return [200, objects[path]];
    const isList = /^\/(api|apis\/[^/]+)\/[^/]+(\/namespaces\/[^/]+)?\/[^/]+$/.test(path);
    return isList
      ? [200, { kind: listKindAt(path), metadata: {}, items: [] }]
      : [404, { kind: 'Status', code: 404, message: 'not found' }];
  });
  const kubeconfig = JSON.stringify({
    clusters: [{ name: 'test', cluster: { server: server.url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'test', user: {} }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
  return { ...server, kubeconfig, writes };
}
