import { readFileSync } from 'node:fs';
import { createServer as createHttpsServer } from 'node:https';
import { inspect } from 'node:util';
import { afterAll, expect, test } from '@jest/globals';
import { KubernetesApi } from '../../lib/kubernetes/api.ts';
import { kubeconfigConnection } from '../../lib/kubernetes/kubeconfig.ts';
import { LOOPBACK } from '../lab/ports.ts';
import { Workspace } from '../lab/workspace.ts';
import { connectionAs } from './login/connection.ts';
import { listen, socksProxyTo } from './login/proxies.ts';

const workspace = new Workspace();
afterAll(() => workspace.close());

async function readThroughSocks(certifiedAs, more = {}) {
  const [key, cert] = [workspace.path('key'), workspace.path('cert')];
  const subject = ['-subj', '/CN=test', '-addext', `subjectAltName=${certifiedAs}`];
  await workspace.output({
    command: ['openssl', 'req', '-x509', '-newkey', 'ed25519', '-nodes', '-keyout', key, '-out', cert, ...subject],
  });
  const tls = { key: readFileSync(key), cert: readFileSync(cert) };
  const port = await listen(
    workspace,
    createHttpsServer(tls, (_, response) => response.end('"reached"')),
  );
  const cluster = {
    server: `https://${LOOPBACK}:${port}`,
    'proxy-url': `socks5://${LOOPBACK}:${await listen(workspace, socksProxyTo(port))}`,
    'certificate-authority': cert,
    ...more,
  };
  const connection = connectionAs(workspace, { token: 'test' }, { cluster });
  return new KubernetesApi(connection).send({ method: 'GET', path: '/' });
}

test("through a SOCKS proxy, accepts a certificate for the server's IP address", async () => {
  expect(await readThroughSocks(`IP:${LOOPBACK}`)).toBe('reached');
});

test('through a SOCKS proxy, accepts a certificate for the tls-server-name', async () => {
  expect(await readThroughSocks('DNS:kubernetes', { 'tls-server-name': 'kubernetes' })).toBe('reached');
});

test('through a SOCKS proxy, refuses a certificate for another name', async () => {
  await expect(readThroughSocks('DNS:localhost')).rejects.toThrow('does not match');
});

test.each([
  ['client-key', '-----BEGIN PRIVATE KEY-----\nhunter2'],
  ['client-key', 'LS0tLS1CRUdJTiBhunter2'],
  ['tokenFile', 'eyJhbGciOiJSUzI1NiJ9.hunter2.signature'],
])('a credential that was pasted as the path in %s is refused, and not quoted', (field, value) => {
  const connect = () => connectionAs(workspace, { [field]: value });

  expect(connect).toThrow("expected a file's path");
  expect(connect).not.toThrow('hunter2');
});

test.each(['token: *hunter2', 'token: "hunter2', 'token: |hunter2', 'token: [hunter2]'])(
  'a kubeconfig with %s is refused without being quoted',
  async (line) => {
    const text = `current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1"}}]\nusers:\n- name: a\n  user:\n    ${line}\n`;
    const failure = await (async () => kubeconfigConnection({ kubeconfig: workspace.write('bad', text) }))().catch(
      (error) => error,
    );

    expect(failure.name).toBe('InputError');
    expect(inspect(failure)).not.toContain('hunter2');
  },
);

test('reads a kubeconfig whose lines end in carriage returns', () => {
  const lines = [
    'current-context: a',
    'contexts: [{name: a, context: {cluster: a}}]',
    'clusters: [{name: a, cluster: {server: "http://127.0.0.1"}}]',
  ];

  expect(kubeconfigConnection({ kubeconfig: workspace.write('cr', lines.join('\r')) }).context).toBe('a');
});
