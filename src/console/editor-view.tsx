import { useMemo, useRef, useState } from 'preact/hooks';
import { plural } from '../util/text.ts';
import type { Apply } from './api.ts';
import { api, type Live } from './api.ts';
import { Code, goTo } from './code.tsx';
import { Confirm } from './confirm.tsx';
import { Diagram } from './diagram.tsx';
import { Diff } from './diff.tsx';
import { useAnswer } from './hooks.ts';
import { Notice, RefusalNotice } from './notice.tsx';

export interface Draft {
  readonly text: string;
  /** The version that it began as. */
  readonly base: number;
}

interface Props {
  readonly live: Live;
  readonly draft: Draft | undefined;
  readonly apply: Apply;
  setDraft(draft: Draft | undefined): void;
}

const CHECK_AFTER_MS = 350;

export function EditorView({ live, draft, apply, setDraft }: Props) {
  const { text, base } = draft ?? { text: live.text, base: live.version };
  const area = useRef<HTMLTextAreaElement>(null);
  /** The version that the diff was opened against. The push replaces that one, or is refused. */
  const [reviewed, setReviewed] = useState<Live>();
  const [discarding, setDiscarding] = useState(false);
  const { answer, refusal, waiting } = useAnswer(() => api.check(text), [text], CHECK_AFTER_MS);
  const problems = (refusal ?? answer)?.problems ?? [];
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const mayPush = draft !== undefined && (waiting || errors === 0);
  const graph = answer?.graph ?? live.graph;
  const preview = useMemo(() => graph && <Diagram graph={graph} />, [JSON.stringify(graph)]);

  const overtaken = ({ version }: Live) =>
    base !== version && (
      <Notice tone="warn">
        This draft began as version {base}, and version {version} is now in force. Pushing it undoes what changed in
        between.
      </Notice>
    );

  function shortcut(event: KeyboardEvent): void {
    if (!(event.ctrlKey || event.metaKey) || (event.key !== 's' && event.key !== 'Enter')) return;
    event.preventDefault();
    if (mayPush) setReviewed(live);
  }

  async function push(over: Live): Promise<void> {
    await apply(api.push(text, over));
    setDraft(undefined);
  }

  return (
    <main class="split" onKeyDown={shortcut}>
      <div class="card column sealed">
        <div class="heading">
          <div class="names">
            <h2>{live.file}</h2>
            <small>{draft ? 'A draft, kept in this tab' : `Version ${live.version}, as it is stored`}</small>
          </div>
          <button type="button" disabled={!draft} onClick={() => setDiscarding(true)}>
            Discard
          </button>
          <button type="button" class="primary" disabled={!mayPush} title="Ctrl+S" onClick={() => setReviewed(live)}>
            Review and push
          </button>
        </div>
        {overtaken(live)}
        <Code
          label="Topology"
          {...{ text, problems, area }}
          onChange={(next) => setDraft(next === live.text ? undefined : { text: next, base })}
        />
      </div>
      <aside class="card side">
        <div class="heading">
          <h2>Problems</h2>
          <output class={`chip ${waiting ? '' : refusal ? 'bad' : problems.length > 0 ? 'warn' : 'good'}`}>
            {waiting ? 'Checking…' : `${plural(errors, 'error')}, ${plural(problems.length - errors, 'warning')}`}
          </output>
        </div>
        {refusal && problems.length === 0 && <RefusalNotice refusal={refusal} />}
        <ul class="problems">
          {problems.map((problem) => (
            <li key={`${problem.line} ${problem.path} ${problem.message}`}>
              <button
                type="button"
                class={problem.severity}
                onClick={() => area.current && goTo(area.current, problem)}
              >
                <small>
                  Line {problem.line} · {problem.path || problem.severity}
                </small>
                {problem.message}
              </button>
            </li>
          ))}
        </ul>
        {graph && <h3>{refusal ? 'The last draft without an error' : 'Preview'}</h3>}
        {preview}
      </aside>
      {reviewed && (
        <Confirm
          title={`Replace version ${reviewed.version}?`}
          action="Push"
          act={() => push(reviewed)}
          onClose={() => setReviewed(undefined)}
        >
          {overtaken(reviewed)}
          <Diff before={reviewed.text} after={text} />
        </Confirm>
      )}
      {discarding && (
        <Confirm
          title="Discard these changes?"
          action="Discard"
          act={async () => setDraft(undefined)}
          onClose={() => setDiscarding(false)}
        >
          <Diff before={live.text} after={text} />
        </Confirm>
      )}
    </main>
  );
}
