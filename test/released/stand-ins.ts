import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterEach } from '@jest/globals';
import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { recordSentDecision, sentDecisionSchema } from '../../lib/pipeline/decisions.ts';
import { ToyLeases } from '../drain/toy-cluster.ts';
import { aStatus, listKindAt } from '../support/scripted-server.ts';

const OPERATOR = 'arn:aws:iam::123456789012:user/sam';

const running = [];
afterEach(() => running.splice(0).forEach((server) => server.close()));

export function closedAfterTest(server) {
  running.push(server);
  return server;
}

/** `answer` gives a status, a body and any headers. A string is sent as it is, anything else as JSON. */
async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request, await text(request));
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

function recordAsRemediateDoes(body, endpoint) {
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
  const table = new DynamoTable('test', { endpoint, region: 'us-east-1', credentials });
  const ports = { table, jobs: { send: async () => undefined }, log: { info() {}, warn() {} }, now: Date.now };
  const stamp = { SenderId: 'AIDASAM', SentTimestamp: `${Date.now()}` };
  return recordSentDecision(sentDecisionSchema.parse(JSON.parse(body)), stamp, ports);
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
    async SendMessageBatch({ QueueUrl, Entries }) {
      if (QueueUrl.endsWith('_decisions')) await recordAsRemediateDoes(Entries[0].MessageBody, server.url);
      return { Successful: [] };
    },
  };
  const server = await serve(async ({ headers }, body) => {
    if (body.includes('Action=GetCallerIdentity')) {
      const result = `<GetCallerIdentityResult><Arn>${OPERATOR}</Arn><Account>123456789012</Account></GetCallerIdentityResult>`;
      return [200, `<GetCallerIdentityResponse>${result}</GetCallerIdentityResponse>`];
    }
    const operation = operations[headers['x-amz-target']?.split('.')[1]];
    if (!operation) return [400, { __type: 'AccessDeniedException', message: 'not allowed' }];
    return [200, (await operation(JSON.parse(body))) ?? {}];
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

const kubeconfigFor = ({ url }) =>
  JSON.stringify({
    clusters: [{ name: 'test', cluster: { server: url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'test', user: {} }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });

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
  return { ...server, kubeconfig: kubeconfigFor(server), writes };
}

/** Puts the toy cluster of a world behind an API server, for the CLI. The policy of the hold is installed. */
export async function serveToyCluster(world) {
  const { api } = await world.ports.clientsFor({ name: 'operator' });
  const [startedAt, leases] = [Date.now(), new ToyLeases()];
  const listOf = (path, items) => ({ kind: listKindAt(path), metadata: {}, items });

  async function read(path, { fieldSelector }) {
    if (path.endsWith('/admissionregistration.k8s.io/v1'))
      return { resources: [{ name: 'validatingadmissionpolicies' }] };
    if (path.endsWith('/everynode-hold')) return {};
    if (path.endsWith('/nodes')) return listOf(path, [...world.nodes.values()]);
    if (path.includes('/nodes/')) return world.ports.api.find(path);
    if (path.endsWith('/daemonsets')) return listOf(path, [world.agent]);
    if (path.endsWith(`/daemonsets/${world.agent.metadata.name}`)) return world.agent;
    if (path.endsWith('/pods')) return listOf(path, await world.ports.api.list(path, { fieldSelector }, (pod) => pod));
    return path.endsWith('s') ? listOf(path, []) : undefined;
  }

  function answerLease(request) {
    try {
      const found = leases.answer(request);
      return [200, Array.isArray(found) ? listOf(request.path, found) : found];
    } catch (error) {
      return [error.status, aStatus(error.status, error.explanation)];
    }
  }

  async function answer(method, { pathname: path, searchParams }, body) {
    const query = Object.fromEntries(searchParams);
    if (path.includes('/leases')) return answerLease({ method, path, body: body ? JSON.parse(body) : undefined });
    if (method === 'GET') {
      const found = await read(path, query);
      return found ? [200, found] : [404, aStatus(404, 'not found')];
    }
    if (path.endsWith('/pods') && query.dryRun) return [201, body];
    try {
      await api.send({ method, path, query, body: JSON.parse(body) });
      return [200, (await world.ports.api.find(path)) ?? {}];
    } catch (error) {
      return [error.status, aStatus(error.status, error.explanation)];
    }
  }

  const server = await serve(async ({ method, url }, body) => [
    ...(await answer(method, new URL(url, server.url), body)),
    { Date: new Date(world.now + Date.now() - startedAt).toUTCString() },
  ]);
  return { ...server, kubeconfig: kubeconfigFor(server) };
}

/** It notes every alert that is posted, oldest first. */
export async function startAlertmanager() {
  const alerts = [];
  const server = await serve((_, body) => {
    alerts.push(...JSON.parse(body));
    return [200, {}];
  });
  return { ...server, alerts };
}
