import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seeded } from '../../../test/support/arbitrary.ts';
import { decode, flatten, payloadOf } from '../../../test/support/oracle.ts';
import { log, logs, plainAttributes, span, traces } from '../../../test/support/telemetry.ts';
import { headerBytes } from '../../nats/format.ts';
import nats from './index.ts';
import { groupBySubject, planMessages } from './messages.ts';

const BY_TENANT = { logs: "'t.' + attributes.get_attr('tenant')" };
const specOf = (fields) => nats.spec.parse({ url: 'nats://a', stream: 't', ...fields });
const ofTenants = (tenants, resource = {}) => [
  payloadOf(
    'logs',
    logs(
      tenants.map((tenant) => log('', { tenant })),
      resource,
    ),
  ),
];
const numbered = (count) => Array.from({ length: count }, (_, i) => String(i));

function plan(event, fields, limit = 2 ** 20, id = 'id') {
  const groups = groupBySubject(event, specOf(fields), undefined);
  return Array.isArray(groups) ? planMessages(event, groups, id, limit) : groups;
}

const idsOf = ({ queues }) => queues.flat().map(({ headers }) => headers['Nats-Msg-Id']);

describe('an event becomes messages', () => {
  it('that fit the limit with their headers, and hold the records of each subject in order', () => {
    const record = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(400));
    fc.assert(
      fc.property(
        fc.array(record, { minLength: 1, maxLength: 40 }),
        fc.integer({ min: 600, max: 2000 }),
        (all, limit) => {
          const records = all.map(([tenant, length], n) => log('x'.repeat(length), { tenant, n }));
          const { queues, oversized } = plan([payloadOf('logs', logs(records))], { subject: BY_TENANT }, limit);
          expect(oversized).toBe(0);
          expect(queues.map(([{ subject }]) => subject)).toEqual([...new Set(all.map(([tenant]) => `t.${tenant}`))]);
          for (const queue of queues) {
            for (const { payload, headers } of queue) {
              expect(payload.bytes.length + headerBytes(headers)).toBeLessThanOrEqual(limit);
            }
            const found = queue.flatMap(({ payload }) => flatten(decode('logs', payload.bytes)));
            expect(found.map(({ record }) => Number(plainAttributes(record.attributes).n))).toEqual(
              all.flatMap(([tenant], n) => (`t.${tenant}` === queue[0].subject ? [n] : [])),
            );
          }
        },
      ),
      seeded(50),
    );
  });

  it('one for each signal, even when two signals share a subject', () => {
    const event = [payloadOf('logs', logs([log('a')])), payloadOf('traces', traces([span('b')]))];
    const { queues } = plan(event, { subject: { logs: "'t.all'", traces: "'t.all'" } });
    expect(queues.map((queue) => queue.map(({ headers }) => headers['Weir-Signal']))).toEqual([['logs', 'traces']]);
  });

  it('whose ids repeat only for the same call under the same limit', () => {
    const [first, again, ...others] = [[], [], [2 ** 19], [2 ** 20, 'other']].map((rest) =>
      idsOf(plan(ofTenants(['a', 'b']), { subject: BY_TENANT }, ...rest)),
    );
    expect(again).toEqual(first);
    expect(new Set([first, ...others].flat()).size).toBe(6);
  });
});

describe('an event is rejected', () => {
  it('for a subject outside register, without telling the client the subject', () => {
    expect(plan(ofTenants(['a', 'a.b']), { subject: { ...BY_TENANT, register: 't.*' } })).toEqual({
      kind: 'reject',
      message: 'the subject of a log record is outside subject.register',
      detail: 'the subject is "t.a.b"',
    });
  });

  it('for more than max_subjects', () => {
    const fields = { subject: BY_TENANT, max_subjects: 3 };
    expect(plan(ofTenants(numbered(3)), fields).queues).toHaveLength(3);
    expect(plan(ofTenants(numbered(4)), fields).message).toBe('the records have more than 3 subjects');
  });

  it.each([
    ['many subjects', { subject: BY_TENANT }, 2 ** 20],
    ['a limit that leaves room for few records', {}, 500_200],
  ])('when %s would repeat a huge resource without bound', (_, fields, limit) => {
    const event = ofTenants(numbered(5000), { filler: 'x'.repeat(500_000) });
    expect(plan(event, fields, limit)).toMatchObject({ kind: 'reject', message: expect.stringContaining('too large') });
  });
});

describe('the loader is told', () => {
  it.each([
    [{}, undefined, false],
    [{ logs: "'t.' + signal" }, undefined, false],
    [{ logs: "'t.' + request.key" }, 'this computed subject', false],
    [{ logs: "'t.' + request.origin" }, 'this computed subject', true],
    [BY_TENANT, 'this computed subject', true],
  ])('what the subject %j can do', (subject, rejects, clientSubject) => {
    const needsValidation = clientSubject ? expect.stringContaining('subject from client data') : undefined;
    expect(nats.traits(specOf({ subject }))).toEqual({ addresses: ['nats://a'], rejects, needsValidation });
  });
});
