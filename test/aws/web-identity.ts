import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The variables that EKS gives to a pod whose ServiceAccount has a role. */
export function webIdentityIn(folder: string, stsUrl: string) {
  writeFileSync(join(folder, 'token'), 'of the ServiceAccount');
  return {
    AWS_ACCESS_KEY_ID: undefined,
    AWS_SECRET_ACCESS_KEY: undefined,
    AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/forwarder',
    AWS_WEB_IDENTITY_TOKEN_FILE: join(folder, 'token'),
    AWS_ENDPOINT_URL_STS: stsUrl,
  };
}

export const ASSUMED_ROLE = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
  <AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><Expiration>2100-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;
