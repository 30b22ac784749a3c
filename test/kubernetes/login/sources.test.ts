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

    const logIn = async () => authorizationOf(connectionAs(files, { exec: { command: plugin } }));

    expect(await logIn().catch(String)).toContain(says);
    expect(existsSync(files.path('ran'))).toBe(says === 'Bearer t');
  });
});

describe("a kuberc's default", () => {
  function connecting(command, option, flags = {}, [section, list] = ['defaults', 'options']) {
    const [name, value] = option.split('=');
    process.env.KUBERC = files.write(
      'kuberc',
      `${section}: [{command: ${command}, ${list}: [{name: ${name}, default: "${value}"}]}]`,
    );
    return () => connectionAs(files, { token: 't' }, { flags });
  }

  test.each([
    ['get', 'context=prod', { onlyReads: true }, /^add --context .* kubectl get --context=prod/, { context: 'test' }],
    ['drain', 'context=prod', {}, /^add --context .* kubectl drain --context=prod/, { context: 'test' }],
    ['delete', 'as=admin', { context: 'test' }, /^add --as .* --as=admin/, { as: 'sam' }],
    ['get', 'as-group=ops', { as: 'sam' }, /^add --as-group .* --as-group=ops/, { asGroup: ['ops'] }],
    ['apply', 'token=hunter2', {}, /^add --context (?!.*hunter2).* a --token/, { context: 'test' }],
  ])('for %s, %s, stops a command until a flag settles it', (command, option, flags, says, settling) => {
    expect(connecting(command, option, flags)).toThrow(says);
    expect(connecting(command, option, flags, ['overrides', 'flags'])).toThrow(says);
    expect(connecting(command, option, { ...flags, ...settling })().context).toBe('test');
  });

  test('for the kubeconfig stops a command that would take another', () => {
    const { kubeconfig } = connecting('get', 'kubeconfig=/other')().pinned;
    process.env.KUBECONFIG = kubeconfig;

    expect(connecting('get', 'kubeconfig=/other', { kubeconfig: undefined })).toThrow(/^add --kubeconfig/);
    expect(connecting('get', `kubeconfig=${kubeconfig}`, { kubeconfig: undefined })().context).toBe('test');
  });

  test.each([
    ['get', 'context=test', {}],
    ['get', 'output=wide', {}],
    ['logs', 'context=prod', {}],
    ['delete', 'as=admin', { onlyReads: true }],
  ])('for %s, %s, is no obstacle with %j', (command, option, flags) => {
    expect(connecting(command, option, flags)().context).toBe('test');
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
