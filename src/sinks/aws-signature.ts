/** AWS Signature Version 4, for S3 and for OpenSearch on AWS. */
import { AwsV4Signer } from 'aws4fetch';
import * as z from 'zod';
import { headerValue } from '../component/fields.ts';
import type { HttpRequest } from '../component/network.ts';
import { nodeCrypto } from '../util/libraries.ts';

const credential = headerValue.refine((text) => text !== '', 'must not be empty');

export const awsFields = {
  region: z
    .string()
    .regex(/^[\w-]+$/, 'is not a region, such as eu-west-1')
    .optional()
    .describe('The region to sign for; when missing, the one in the address, or else `us-east-1`.'),
  access_key_id: credential.describe('The access key that signs requests.'),
  secret_access_key: credential.describe('The secret of that access key.'),
  session_token: headerValue.optional().describe('The token that comes with temporary credentials.'),
};

export type AwsCredentials = z.output<z.ZodObject<typeof awsFields>>;

/** Goes on a request before it is signed, so that the token is hidden when AWS quotes it in an error. */
export const sessionHeader = (token: string | undefined): Record<string, string> =>
  token ? { 'x-amz-security-token': token } : {};

/** The signature covers the body, which OpenSearch Serverless demands and which lets S3 notice a damaged upload. */
export function awsSigner(
  service: string,
  credentials: AwsCredentials,
): (request: HttpRequest) => Promise<HttpRequest> {
  const signingKeys = new Map<string, ArrayBuffer>();
  return async ({ url, method = 'POST', headers, body }) => {
    const signed = await new AwsV4Signer({
      url,
      method,
      headers: { ...headers, 'x-amz-content-sha256': nodeCrypto().createHash('sha256').update(body).digest('hex') },
      service,
      region: credentials.region,
      accessKeyId: credentials.access_key_id,
      secretAccessKey: credentials.secret_access_key,
      cache: signingKeys,
    }).sign();
    return { url, method, headers: Object.fromEntries(signed.headers), body };
  };
}
