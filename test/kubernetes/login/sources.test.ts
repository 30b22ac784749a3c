import { chmodSync, existsSync, rmSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, afterEach, describe, expect, jest, test } from '@jest/globals';
import { MINUTE_MS } from '../../../lib/base/time.ts';
import { KubernetesApi } from '../../../lib/kubernetes/api.ts';
import { kubeconfigConnection } from '../../../lib/kubernetes/kubeconfig.ts';
import { Workspace } from '../../lab/workspace.ts';
import { ScriptedServer } from '../../support/scripted-server.ts';

const files = new Workspace();
const originalEnv = { ...process.env };
afterAll(() => files.close());
afterEach(() => {
  process.env = { ...originalEnv };
  jest.restoreAllMocks();
});

function connectionAs(user, flags = {}, cluster = {}) {
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server: 'https://127.0.0.1', ...cluster } }],
    users: [{ name: 'test', user }],
  };
  return kubeconfigConnection({ kubeconfig: files.write('config', JSON.stringify(config)), ...flags });
}
const authorizationOf = async (connection) => (await connection.authenticate()).headers.Authorization;

describe("a kuberc's policy", () => {
  const plugin = files.write('plugin', `#!/bin/sh\ntouch ${files.path('ran')}\necho '{"status":{"token":"t"}}'\n`);
  chmodSync(plugin, 0o755);
  const allowing = (command: string) =>
    `credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{command: ${command}}]`;

  test.each([
    { story: 'DenyAll', policy: 'credentialPluginPolicy: DenyAll', says: 'DenyAll' },
    { story: 'a list without it', policy: allowing('sh'), says: 'not permitted' },
    { story: 'a misspelling', policy: 'credentialPluginPolicy: Denyall', says: 'unknown plugin policy' },
    { story: 'bad YAML', policy: 'credentialPluginPolicy: [', says: 'cannot be used' },
    { story: 'a list with it', policy: allowing(plugin), says: 'Bearer t' },
    { story: 'aliases only', policy: 'aliases: []', says: 'Bearer t' },
  ])('decides whether a plugin runs: $story', async ({ policy, says }) => {
    rmSync(files.path('ran'), { force: true });
    process.env.KUBERC = files.write(
      'kuberc',
      `apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n${policy}\n`,
    );

    expect(await authorizationOf(connectionAs({ exec: { command: plugin } })).catch(String)).toContain(says);
    expect(existsSync(files.path('ran'))).toBe(says === 'Bearer t');
  });
});

test('a tokenFile is read again after a minute', async () => {
  const connection = connectionAs({ tokenFile: files.write('token', 'first') });
  await connection.authenticate();
  files.write('token', 'second');
  expect(await authorizationOf(connection)).toBe('Bearer first');

  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + MINUTE_MS);
  expect(await authorizationOf(connection)).toBe('Bearer second');
});

test("an auth-provider's token is used, and one that gives none is refused", async () => {
  process.env.KUBERC = 'off';
  const idToken = ['{}', '{"exp":9999999999}', 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
  const withOidc = (config) => authorizationOf(connectionAs({ 'auth-provider': { name: 'oidc', config } }));

  expect(await withOidc({ 'id-token': idToken })).toBe(`Bearer ${idToken}`);
  await expect(withOidc({})).rejects.toThrow('has no token');
});

test('an empty --as is refused, since the server would ignore it', () => {
  expect(() => connectionAs({ token: 't' }, { as: '' })).toThrow('cannot act as ""');
});

test('plain HTTP is sent no credentials', async () => {
  expect(await authorizationOf(connectionAs({ token: 't' }, {}, { server: 'http://127.0.0.1' }))).toBeUndefined();
});

test.each(['token: *hunter2', 'token: "hunter2', 'token: |hunter2', 'token: [hunter2]'])(
  'a kubeconfig with %s is refused without being quoted',
  async (line) => {
    const text = `current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1"}}]\nusers:\n- name: a\n  user:\n    ${line}\n`;
    const failure = await (async () => kubeconfigConnection({ kubeconfig: files.write('bad', text) }))().catch(
      (error) => error,
    );

    expect(failure.name).toBe('InputError');
    expect(inspect(failure)).not.toContain('hunter2');
  },
);

test("the time that a person takes to log in does not count against a request's deadline", async () => {
  const server = await ScriptedServer.start();
  files.onClose(() => server.close());
  const login = Promise.withResolvers<void>();
  const deadlines = jest.spyOn(AbortSignal, 'timeout');
  const renewal = { logIn: () => login.promise, forget: () => undefined };
  const answer = new KubernetesApi({ ...server.api().connection, renewal }).get('/thing');
  await new Promise(setImmediate);
  expect(deadlines).not.toHaveBeenCalled();

  login.resolve();
  (await server.next('GET /thing')).answer({ found: true });
  expect(await answer).toEqual({ found: true });
  expect(deadlines).toHaveBeenCalledTimes(1);
});

test('reads a kubeconfig whose lines end in carriage returns', () => {
  const lines = [
    'current-context: a',
    'contexts: [{name: a, context: {cluster: a}}]',
    'clusters: [{name: a, cluster: {server: "http://127.0.0.1"}}]',
  ];

  expect(kubeconfigConnection({ kubeconfig: files.write('cr', lines.join('\r')) }).context).toBe('a');
});
