/** What each node did with one record. */
import type { Journey } from '../admin/answers.ts';
import type { Graph, GraphEdge, GraphNode } from '../topology/graph.ts';
import { plural } from '../util/text.ts';
import { kindOf, RoleIcon } from './diagram.tsx';
import { Differences, Fields } from './record.tsx';
import { differences, show } from './records.ts';

interface Props {
  readonly graph: Graph;
  readonly journey: Journey;
}

type Step = Journey['steps'][number];

const nodeOf = ({ nodes }: Graph, id: string): GraphNode => nodes.find((node) => node.id === id) as GraphNode;

export function Fate({ graph, journey: { steps } }: Props) {
  const names = (test: (step: Step) => boolean): string =>
    steps
      .filter(test)
      .map(({ node }) => nodeOf(graph, node).name)
      .join(', ');
  const failed = names(({ counts }) => counts.failed > 0);
  const sinks = names(({ node }) => nodeOf(graph, node).role === 'sink');
  if (failed) return <span class="chip bad">fails at {failed}</span>;
  if (sinks) return <span class="chip good">to {sinks}</span>;
  return <span class="chip warn">dropped at {names(({ counts }) => counts.out === 0)}</span>;
}

function verdict({ counts }: Step, { role }: GraphNode, changed: boolean): [text: string, tone: string] {
  if (counts.failed > 0) return ['fails', 'bad'];
  if (counts.out === 0) return [`dropped: ${Object.keys(counts.dropped).join(', ')}`, 'warn'];
  if (role === 'sink') return [counts.out > 1 ? `gets ${counts.out} records` : 'gets it', 'good'];
  if (counts.out > 1) return [`passes on ${plural(counts.out, 'record')}`, changed ? 'accent' : ''];
  return changed ? ['changes it', 'accent'] : ['passes it on', ''];
}

interface StopProps extends Props {
  readonly id: string;
  readonly edge?: GraphEdge;
  /** What left the parent. */
  readonly given: readonly string[];
}

/** A node, and what is below it. A line of single children stays in one list, and only a fork is indented. */
function Stop({ graph, journey, id, edge, given }: StopProps) {
  const node = nodeOf(graph, id);
  const step = journey.steps.find((each) => each.node === id);
  const fresh = step?.records.filter((json) => !given.includes(json)) ?? [];
  const [text, tone] = step ? verdict(step, node, fresh.length > 0) : ['no match', ''];
  const goesOn = step && (step.counts.out > 0 || step.counts.dropped.unrouted);
  const onward = goesOn ? graph.edges.filter(({ from }) => from === id) : [];
  const below = onward.map((next) => (
    <Stop key={next.to} {...{ graph, journey }} id={next.to} edge={next} given={step?.records ?? []} />
  ));
  const before = (json: string): string => given[given.length > 1 ? (step?.records.indexOf(json) ?? 0) : 0] ?? given[0];
  return (
    <>
      <li class={step ? 'stop' : 'stop missed'}>
        <div class="heading">
          <RoleIcon role={node.role} />
          <span class="names">
            <b>
              {node.name} <span class="quiet">{kindOf(node)}</span>
            </b>
            {edge?.conditions.map(({ route, text: condition }) => (
              <code key={route}>{`${route === undefined ? 'filter' : `route ${route}`} · ${condition}`}</code>
            ))}
            {node.when && <code>when · {node.when}</code>}
          </span>
          <span class={`chip ${tone}`}>{text}</span>
        </div>
        {step?.errors.map((message) => (
          <p key={message} class="bad">
            {message}
          </p>
        ))}
        {Object.keys(step?.counts.notes ?? {}).map((note) => (
          <p key={note} class="quiet">
            Note: {note}
          </p>
        ))}
        {fresh.map((json) => (
          <Differences key={json} list={differences(show(before(json)), show(json))} />
        ))}
        {node.role === 'sink' && step && (
          <details>
            <summary>What it is sent</summary>
            {step.records.map((json) => (
              <Fields key={json} fields={show(json).fields} />
            ))}
          </details>
        )}
      </li>
      {below.length > 1
        ? below.map((branch) => (
            <li key={branch.key} class="branch">
              <ol>{branch}</ol>
            </li>
          ))
        : below}
    </>
  );
}

export function Path({ graph, journey }: Props) {
  return (
    <ol class="path" aria-label="The way of the record">
      <Stop {...{ graph, journey }} id={journey.steps[0].node} given={[journey.json]} />
    </ol>
  );
}
