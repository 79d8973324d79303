/** A fresh operator, account and user, for a server that lets in only the holder of a `.creds` file. */
import { nkeys } from '@nats-io/transport-node';

const base64 = (data: string | Uint8Array) => Buffer.from(data).toString('base64url');

function jwt(issuer, subject, nats: object) {
  const claims = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...nats } };
  const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, claims].map((part) => base64(JSON.stringify(part))).join('.');
  return `${signed}.${base64(issuer.sign(Buffer.from(signed)))}`;
}

export function operatorSetup() {
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const entry = (key, limits = {}) =>
    `${key.getPublicKey()}: "${jwt(operator, key, { type: 'account', limits: { ...unlimited, conn: -1, ...limits } })}"`;
  const block = (title: string, text: string) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n`;
  return {
    config: `operator: "${jwt(operator, operator, { type: 'operator' })}"
      system_account: ${system.getPublicKey()}
      resolver: MEMORY
      resolver_preload { ${entry(system)}, ${entry(account, { disk_storage: -1, streams: -1, consumer: -1 })} }`,
    creds: [
      block('NATS USER JWT', jwt(account, user, { type: 'user', ...unlimited })),
      block('USER NKEY SEED', Buffer.from(user.getSeed()).toString()),
    ].join('\n'),
  };
}
