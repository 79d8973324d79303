import * as z from 'zod';
import { httpUrl, invalid } from '../../component/fields.ts';
import type { HttpRequest, Send } from '../../component/network.ts';
import { sink } from '../../component/sink.ts';
import { nodeCrypto } from '../../util/libraries.ts';
import { type AwsCredentials, awsFields, awsSigner, sessionHeader } from '../aws-signature.ts';
import { deliver } from '../http-delivery.ts';
import { deliveryFields, destinationOf, type HttpDestination, traitsOf } from '../http-destination.ts';
import { packJson } from '../json-bodies.ts';
import { type ArchiveObject, archiveObject, CONTENT_TYPE, JSON_LINES, METADATA } from './archive.ts';

const MAX_PREFIX_LENGTH = 200;

const fields = z.strictObject({
  endpoint: httpUrl.optional().describe('The address of the S3 API, such as `https://s3.eu-west-1.amazonaws.com`.'),
  bucket: z
    .string()
    .regex(/^[a-z0-9][\w.-]+[a-z0-9]$/i, 'is not a bucket name; a folder goes in prefix')
    .optional()
    .describe('The bucket, which must exist.'),
  prefix: z
    .string()
    .max(MAX_PREFIX_LENGTH)
    .refine(
      (prefix) => !/(^|\/)\.\.?(\/|$)|[\p{Cc}\p{Cs}]/u.test(prefix),
      'may hold no . or .. folder and no control character',
    )
    .default('')
    .describe('The folder that objects are written under.'),
  addressing: z
    .enum(['path', 'virtual'])
    .default('path')
    .describe('Whether the bucket goes after the endpoint, or in front of its host name.'),
  ...z.object(awsFields).partial().shape,
  binding: z
    .string()
    .min(1)
    .optional()
    .describe('An R2 binding of the Worker, in place of an endpoint and credentials.'),
  ...deliveryFields,
});

const WITHOUT_BINDING = ['endpoint', 'bucket', 'access_key_id', 'secret_access_key'] as const;

const spec = fields.superRefine((spec, context) => {
  if (spec.binding && spec.via) invalid(context, 'does not go with binding, which needs no network', ['via']);
  for (const name of WITHOUT_BINDING) {
    if (spec.binding && spec[name])
      invalid(context, 'does not go with binding, which names the bucket by itself', [name]);
    if (!spec.binding && !spec[name]) invalid(context, 'is required, unless binding names an R2 bucket', [name]);
  }
});

type Spec = z.output<typeof fields>;

/** How objects get into a bucket. */
interface Store {
  request(object: ArchiveObject): HttpRequest;
  readonly send: Send;
}

export default sink({
  summary: 'Archives records as gzipped OTLP/JSON lines in S3, R2 or a compatible store.',
  spec,
  perTenant: true,
  traits: (spec) => (spec.binding ? { bindings: [spec.binding] } : traitsOf(spec, [spec.endpoint as string])),
  create(spec, context) {
    // S3 never reads the data. Its 400s are about us: an expired token, the wrong region.
    const bucket = destinationOf(spec, context, spec.endpoint ? [spec.endpoint] : [], []);
    const store = spec.binding ? r2Store(context.env[spec.binding] as R2Bucket) : s3Store(spec, bucket.send);
    const prefix = `${spec.prefix}/`.replace(/\/+/g, '/').replace(/^\//, '');
    const destination: HttpDestination = {
      ...bucket,
      pack: (payload, reserve) =>
        packJson(payload, JSON_LINES, reserve, (lines) => store.request(archiveObject(lines, payload.signal, prefix))),
      send: store.send,
    };
    return { send: (event, call) => deliver(destination, event, call) };
  },
});

function s3Store(spec: Spec, send: Send): Store {
  const { protocol, host, pathname } = new URL(spec.endpoint as string);
  const path = pathname.replace(/\/+$/, '');
  const bucketUrl =
    spec.addressing === 'path'
      ? `${protocol}//${host}${path}/${spec.bucket}`
      : `${protocol}//${spec.bucket}.${host}${path}`;
  const sign = awsSigner('s3', spec as AwsCredentials);
  const metadata = Object.fromEntries(Object.entries(METADATA).map(([name, value]) => [`x-amz-meta-${name}`, value]));
  return {
    request: ({ key, body }) => ({
      url: `${bucketUrl}/${key.split('/').map(encodeURIComponent).join('/')}`,
      method: 'PUT',
      // A bucket with Object Lock takes no upload without a checksum header.
      headers: {
        ...metadata,
        ...sessionHeader(spec.session_token),
        'content-type': CONTENT_TYPE,
        'content-md5': nodeCrypto().createHash('md5').update(body).digest('base64'),
      },
      body,
    }),
    send: async (request, stopped) => send(await sign(request), stopped),
  };
}

interface R2Bucket {
  put(key: string, value: Uint8Array | string, options: object): Promise<unknown>;
}

const R2_OPTIONS = { httpMetadata: { contentType: CONTENT_TYPE }, customMetadata: METADATA };

/** A binding takes the key where a server takes a URL. Its `put` cannot be cancelled, only no longer waited for. */
const r2Store = (bucket: R2Bucket): Store => ({
  request: ({ key, body }) => ({ url: key, headers: {}, body }),
  send: ({ url: key, body }, stopped) =>
    new Promise((resolve, reject) => {
      stopped.throwIfAborted();
      stopped.addEventListener('abort', reject);
      bucket.put(key, body, R2_OPTIONS).then(() => resolve(new Response()), reject);
    }),
});
