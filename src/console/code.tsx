/**
 * A text editor. The browser's own text area does the editing, so undo, input methods and screen readers work. Its
 * text is invisible, and lies exactly over a coloured copy that carries the line numbers and the problems.
 */
import type { RefObject } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Problem } from '../topology/problem.ts';

interface Props {
  readonly label: string;
  readonly text: string;
  readonly problems?: readonly Problem[];
  readonly area?: RefObject<HTMLTextAreaElement | null>;
  onChange(text: string): void;
}

const TOKENS = [
  /(?<comment>(?<!\S)(?:#|\/\/).*)/,
  /(?<key>(?<![^\s{,])(?:[\w$][\w.-]*(?=:(?:\s|$))|"[^"]*"(?=:)))/,
  /(?<string>"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*')/,
  /(?<reference>\$\{env:[^}]*\})/,
  /(?<literal>(?<![\w.-])(?:true|false|null|\d[\d.]*[a-zA-Z]{0,3})(?![\w.-]))/,
];
const TOKEN = new RegExp(TOKENS.map(({ source }) => source).join('|'), 'g');

/** A longer line, as of minified JSON, is not coloured. */
const MAX_COLOURED = 2000;

function coloured(line: string) {
  const parts = [];
  let at = 0;
  for (const { 0: token, index, groups = {} } of line.length > MAX_COLOURED ? [] : line.matchAll(TOKEN)) {
    parts.push(line.slice(at, index), <span class={Object.keys(groups).find((kind) => groups[kind])}>{token}</span>);
    at = index + token.length;
  }
  return [...parts, line.slice(at)];
}

function Line({ text, problem }: { text: string; problem: Problem | undefined }) {
  return useMemo(
    () => (
      <div class={problem ? `line ${problem.severity}` : 'line'}>
        {coloured(text)}
        {problem && <span class="remark">{problem.message}</span>}
      </div>
    ),
    [text, problem],
  );
}

/** Tab is left alone, so that the keyboard can always leave. */
function keepIndent(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key !== 'Enter' || event.ctrlKey || event.metaKey || event.isComposing) return;
  const { value, selectionStart } = event.currentTarget;
  const line = value.slice(0, selectionStart).split('\n').at(-1) ?? '';
  const depth = line.search(/[^ -]|$/) + (/[:{[]$/.test(line) ? 2 : 0);
  // Nothing else inserts text that the browser's undo can take back.
  if (document.execCommand('insertText', false, `\n${' '.repeat(depth)}`)) event.preventDefault();
}

export function goTo(area: HTMLTextAreaElement, { line, column }: Problem): void {
  const before = area.value.split('\n', line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  area.setSelectionRange(before + column - 1, before + column - 1);
  area.focus({ preventScroll: true });
  area.previousElementSibling?.children[line - 1]?.scrollIntoView({ block: 'center', inline: 'start' });
}

export function Code({ label, text, problems = [], area, onChange }: Props) {
  const onLine = new Map<number, Problem>();
  for (const problem of problems) if (onLine.get(problem.line)?.severity !== 'error') onLine.set(problem.line, problem);
  return (
    <div class="code">
      <div class="sheet">
        <div aria-hidden="true">
          {text.split('\n').map((line, i) => (
            <Line key={i} text={line} problem={onLine.get(i + 1)} />
          ))}
        </div>
        <textarea
          ref={area}
          aria-label={label}
          value={text}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          autocomplete="off"
          onInput={({ currentTarget }) => onChange(currentTarget.value)}
          onKeyDown={keepIndent}
        />
      </div>
    </div>
  );
}
