import { chmodSync, existsSync, rmSync } from 'node:fs';
import { afterAll, afterEach, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { MINUTE_MS } from '../../../lib/base/time.ts';
import { Workspace } from '../../lab/workspace.ts';
import { connectionAs } from './connection.ts';

const files = new Workspace();
afterAll(() => files.close());
beforeEach(() => void jest.replaceProperty(process, 'env', { ...process.env }));
afterEach(() => void jest.restoreAllMocks());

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

    expect(await authorizationOf(connectionAs(files, { exec: { command: plugin } })).catch(String)).toContain(says);
    expect(existsSync(files.path('ran'))).toBe(says === 'Bearer t');
  });
});

test('a tokenFile is read again after a minute', async () => {
  const connection = connectionAs(files, { tokenFile: files.write('token', 'first') });
  await connection.authenticate();
  files.write('token', 'second');
  expect(await authorizationOf(connection)).toBe('Bearer first');

  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + MINUTE_MS);
  expect(await authorizationOf(connection)).toBe('Bearer second');
});

test("an auth-provider's token is used, and one that gives none is refused", async () => {
  process.env.KUBERC = 'off';
  const idToken = ['{}', '{"exp":9999999999}', 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
  const withOidc = (config) => authorizationOf(connectionAs(files, { 'auth-provider': { name: 'oidc', config } }));

  expect(await withOidc({ 'id-token': idToken })).toBe(`Bearer ${idToken}`);
  await expect(withOidc({})).rejects.toThrow('has no token');
});

test('an empty --as is refused, since the server would ignore it', () => {
  expect(() => connectionAs(files, { token: 't' }, { flags: { as: '' } })).toThrow('cannot act as ""');
});

test.each([false, true])('plain HTTP is sent no credentials, with insecure-skip-tls-verify %p', async (isInsecure) => {
  const cluster = { server: 'http://127.0.0.1', 'insecure-skip-tls-verify': isInsecure };

  expect(await authorizationOf(connectionAs(files, { token: 't' }, { cluster }))).toBeUndefined();
});
