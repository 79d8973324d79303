import type { DraftNode, DraftStream } from './draft.ts';
import type { Reader } from './reader.ts';
import { unknown } from './wording.ts';

type Parent = DraftNode | DraftStream;

/** Hangs each node from its parent. A node in a cycle, or below an unknown parent, is not reachable from the entry. */
export function link(reader: Reader, stream: DraftStream): void {
  const stages = stream.nodes.filter((node) => node.role === 'stage');
  const sinks = stream.nodes.filter((node) => node.role === 'sink');
  reader.unique(stream.nodes, 'within their stream');

  function parentOf(node: DraftNode, above: DraftNode | undefined): Parent | undefined {
    const { from } = node;
    if (from === undefined) return above ?? stream;
    if (stream.sources.includes(from)) return stream;
    const known = [...stream.sources, ...stages.map(({ name }) => name)];
    const fault = sinks.some(({ name }) => name === from)
      ? `"${from}" is a sink, and nothing comes out of a sink`
      : unknown('parent', from, known);
    return stages.find(({ name }) => name === from) ?? reader.error([...node.path, 'from'], fault);
  }

  const parents = new Map<Parent, Parent | undefined>();
  for (const [i, node] of stream.nodes.entries()) {
    const parent = parentOf(node, stages[Math.min(i, stages.length) - 1]);
    parents.set(node, parent);
    parent?.children.push(node);
  }

  const inCycle = new Set<Parent>();
  for (const stage of stages) {
    if (stream.sources.includes(stage.name)) {
      reader.error(
        [...stage.path, 'name'],
        `duplicate name "${stage.name}": in from, it already means the stream's source`,
      );
    }
    const chain = new Set<Parent>();
    let at: Parent | undefined = stage;
    for (; at && !chain.has(at); at = parents.get(at)) chain.add(at);
    if (at === stage && !inCycle.has(stage)) {
      for (const member of chain) inCycle.add(member);
      const names = [stage, ...[...chain].reverse()].map(({ name }) => name);
      reader.error([...stage.path, 'from'], `the stages form a cycle: ${names.join(' → ')}`);
    }
    if (stage.children.length === 0 && sinks.length > 0) {
      reader.error(
        stage.path,
        `stage "${stage.name}" leads to no sink; give a sink or a stage "from: ${stage.name}", or remove it`,
      );
    }
  }

  const explicit = sinks.find((sink) => sink.from !== undefined);
  for (const sink of explicit && stages.length > 0 ? sinks : []) {
    if (sink.from !== undefined) continue;
    reader.warning(
      sink.path,
      `sink "${explicit?.name}" sets from and "${sink.name}" does not, so it reads the last stage, "${stages.at(-1)?.name}"; set from to say so`,
    );
  }
}
