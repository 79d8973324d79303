import { useMemo, useState } from 'preact/hooks';
import type { Played } from '../admin/answers.ts';
import { plural } from '../util/text.ts';
import { api, type Live, type Trial } from './api.ts';
import { Code } from './code.tsx';
import { useAnswer } from './hooks.ts';
import { Fate, Path } from './journey.tsx';
import { Notice, RefusalNotice } from './notice.tsx';
import { Headline } from './record.tsx';
import { pretty, show } from './records.ts';
import { sourcesIn } from './sources.ts';

interface Props {
  readonly live: Live;
  readonly draft: string | undefined;
  readonly payload: string;
  /** The first source stands in for one that the topology lacks. */
  readonly source: string;
  readonly request: Trial['request'];
  setPayload(payload: string): void;
  setSource(source: string): void;
  setRequest(request: Trial['request']): void;
}

const RUN_AFTER_MS = 350;

const REQUEST_FIELDS = {
  key: 'Key name',
  ip: 'Address',
  country: 'Country',
  origin: 'Origin',
  user_agent: 'User agent',
};

const VERDICTS = {
  delivered: 'The client would get 200',
  reject: 'The client would get 422: the payload as a whole is rejected',
  retry: 'The client would get 503, and send again',
};

const PULLED_VERDICTS = {
  delivered: 'The message would be acknowledged',
  reject: 'The message would be terminated: the payload as a whole is rejected',
  retry: 'The message would be delivered again',
};

export function examplePayload(): string {
  const attribute = (key: string, stringValue: string) => ({ key, value: { stringValue } });
  const log = (severityNumber: number, stringValue: string) => ({ severityNumber, body: { stringValue } });
  const logRecords = [
    { ...log(17, 'Payment failed for ada@example.com'), attributes: [attribute('http.route', '/pay')] },
    log(9, 'Order 1042 placed'),
    log(5, 'Cache warmed'),
  ];
  const resource = { attributes: [attribute('service.name', 'checkout')] };
  return pretty({ resourceLogs: [{ resource, scopeLogs: [{ logRecords }] }] });
}

function Result({ played }: { played: Played }) {
  const { graph, outcome, steps, count, records } = played;
  const [picked, pick] = useState(0);
  const shown = useMemo(() => records.map(({ json }) => show(json)), [records]);
  const chosen = picked < records.length ? picked : 0;
  const entry = sourcesIn(graph).find(({ id }) => id === steps[0]?.node);
  const verdicts = entry?.pulls ? PULLED_VERDICTS : VERDICTS;
  const tone = outcome.kind !== 'delivered' ? 'bad' : outcome.messages.length > 0 ? 'warn' : 'good';
  return (
    <>
      <Notice tone={tone}>
        <b>{verdicts[outcome.kind]}</b>
        {outcome.messages.map((message) => (
          <p key={message}>{message}</p>
        ))}
      </Notice>
      <h3>
        {count > records.length ? `The first ${records.length} of ` : ''}
        {plural(count, 'record')}, each sent by itself
      </h3>
      <ul class="choices short" aria-label="Records">
        {records.map((journey, i) => (
          <li key={i}>
            <button type="button" aria-pressed={i === chosen} onClick={() => pick(i)}>
              <Headline record={shown[i]} />
              <Fate graph={graph} journey={journey} />
            </button>
          </li>
        ))}
      </ul>
      {records.length > 0 && <h3>The way of record {chosen + 1}</h3>}
      {records.length > 0 && <Path graph={graph} journey={records[chosen]} />}
    </>
  );
}

export function PlaygroundView({ live, draft, payload, setPayload, source, setSource, request, setRequest }: Props) {
  const topology = draft ?? live.text;

  async function play(): Promise<Played> {
    const { graph } = draft === undefined ? live : await api.check(draft);
    const known = sourcesIn(graph).some(({ name }) => name === source);
    return api.play({ topology, source: known ? source : undefined, payload, request });
  }

  const { answer, refusal, waiting } = useAnswer(play, [topology, source, payload, request], RUN_AFTER_MS);
  const sources = sourcesIn(answer?.graph ?? live.graph);

  return (
    <main class="split even">
      <div class="card column sealed">
        <div class="heading">
          <div class="names">
            <h2>Payload</h2>
            <small>OTLP/JSON. Paste one, or take it from a node's live records.</small>
          </div>
          <label class="inline">
            Source
            <select onChange={({ currentTarget }) => setSource(currentTarget.value)}>
              {sources.map(({ name }) => (
                <option key={name} value={name} selected={name === source}>
                  {name}
                </option>
              ))}
            </select>
          </label>
        </div>
        <Code label="Payload" text={payload} onChange={setPayload} />
        <details class="request">
          <summary>The request</summary>
          <div>
            {Object.entries(REQUEST_FIELDS).map(([field, title]) => (
              <label key={field}>
                {title}
                <input
                  value={request[field] ?? ''}
                  onInput={({ currentTarget }) => setRequest({ ...request, [field]: currentTarget.value })}
                />
              </label>
            ))}
          </div>
        </details>
      </div>
      <section class="card side" aria-label="Result" aria-busy={waiting}>
        <div class="names">
          <h2>{draft === undefined ? `Through version ${live.version}` : 'Through your draft'}</h2>
          <small>No sink is called, and nothing waits. Inactive streams run too.</small>
        </div>
        {refusal ? <RefusalNotice refusal={refusal} /> : answer && <Result played={answer} />}
      </section>
    </main>
  );
}
