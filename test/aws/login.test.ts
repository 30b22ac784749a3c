import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { useFolders } from '../support/folders.ts';
import { run } from '../support/run.ts';

const START_URL = 'https://example.test/start';
const PROFILES = `
[profile sso]
sso_start_url = ${START_URL}
sso_region = us-east-2
sso_account_id = 111122223333
sso_role_name = operator
[profile keys]
aws_access_key_id = own-key
aws_secret_access_key = x
[profile chained]
source_profile = keys
role_arn = arn:aws:iam::111122223333:role/operator
`;

// The portal's requests are not signed, so only its client shows the region that they are meant for.
const LOG_IN = `
  import { SSOClient } from '@aws-sdk/nested-clients/sso';
  import { clientOptions } from './lib/aws/client-options.ts';
  import { withAwsLogin } from './lib/aws/login.ts';
  const { send } = SSOClient.prototype;
  SSOClient.prototype.send = async function (...args) {
    console.log('portal in', await this.config.region());
    return send.apply(this, args);
  };
  const login = { region: 'eu-west-1', profile: process.argv[1] };
  await withAwsLogin(login, async () => console.log(clientOptions.credentials.accessKeyId, 'in', clientOptions.region));
`;

const { fileWith } = useFolders();
const aws = createServer(({ headers: { authorization } }, response) => {
  const roleCredentials = { accessKeyId: 'sso-key', secretAccessKey: 'x', sessionToken: 'x', expiration: 4e12 };
  if (!authorization) return response.end(JSON.stringify({ roleCredentials }));
  const key = `<AccessKeyId>key-from-${authorization.split('/')[2]}</AccessKeyId><SecretAccessKey>x</SecretAccessKey>`;
  response.end(
    `<AssumeRoleResponse><AssumeRoleResult><Credentials>${key}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
  );
});
beforeAll(() => once(aws.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void aws.close());

test.each([
  { story: 'single sign-on asks the portal of its own region', args: ['sso'], says: 'portal in us-east-2\nsso-key' },
  { story: "so does the environment's profile", args: [], says: 'portal in us-east-2\nsso-key' },
  { story: "a profile's role is assumed in the cluster's region", args: ['chained'], says: 'key-from-eu-west-1' },
])('$story', async ({ args, says }) => {
  const AWS_CONFIG_FILE = fileWith(PROFILES);
  const HOME = dirname(AWS_CONFIG_FILE);
  const cache = join(HOME, '.aws/sso/cache');
  mkdirSync(cache, { recursive: true });
  const token = JSON.stringify({ accessToken: 'x', expiresAt: '2100-01-01T00:00:00Z' });
  writeFileSync(join(cache, `${createHash('sha1').update(START_URL).digest('hex')}.json`), token);
  const env = { HOME, AWS_CONFIG_FILE, AWS_PROFILE: 'sso', AWS_ENDPOINT_URL: `http://127.0.0.1:${aws.address().port}` };

  expect(await run([process.execPath, '--input-type=module', '-e', LOG_IN, ...args], { env })).toEqual({
    status: 0,
    stdout: `${says} in eu-west-1\n`,
    stderr: '',
  });
});
