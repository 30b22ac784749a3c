import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { useFolders } from '../support/folders.ts';
import { ROOT, run } from '../support/run.ts';

const { folderWith } = useFolders();

const CALLER = `<GetCallerIdentityResponse><GetCallerIdentityResult>
  <Account>111122223333</Account><Arn>arn:aws:iam::111122223333:user/ana</Arn>
</GetCallerIdentityResult></GetCallerIdentityResponse>`;

test('the CDK is given the profile and the region that deploy checked, whatever else the environment holds', async () => {
  const cwd = folderWith({
    'everynode.yaml': 'version: 1\ncluster: prod\neks: {}\n',
    config: '[profile prod]\nregion = eu-west-1\naws_access_key_id = prod\naws_secret_access_key = prod\n',
    cdk: '#!/bin/sh\necho "$AWS_REGION [$AWS_DEFAULT_PROFILE] $*"\n',
  });
  chmodSync(join(cwd, 'cdk'), 0o755);
  const aws = createServer(({ headers }, response) => response.end(headers['x-amz-target'] ? '{}' : CALLER));
  await once(aws.listen(0, '127.0.0.1'), 'listening');
  const env = {
    PATH: cwd,
    AWS_ENDPOINT_URL: `http://127.0.0.1:${aws.address().port}`,
    AWS_CONFIG_FILE: join(cwd, 'config'),
    AWS_PROFILE: 'prod',
    // The CDK goes by each of these, and the SDK by none.
    AWS_ACCESS_KEY_ID: 'staging',
    AWS_SECRET_ACCESS_KEY: 'staging',
    AWS_DEFAULT_PROFILE: 'staging',
    AWS_DEFAULT_REGION: 'us-east-1',
  };

  const { status, stdout, stderr } = await run([process.execPath, join(ROOT, 'bin/deploy.ts')], { cwd, env });
  aws.close();

  expect(stderr).toContain('Deploying prod to aws://111122223333/eu-west-1.');
  expect(stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/^eu-west-1 \[\] synth .* --profile=prod$/),
    expect.stringMatching(/^eu-west-1 \[\] deploy everynode-prod .* --profile=prod$/),
  ]);
  expect(status).toBe(0);
}, 60_000);
