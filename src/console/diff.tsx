import { structuredPatch } from 'diff';
import { useMemo } from 'preact/hooks';

const CONTEXT = 3;
const TIMEOUT_MS = 2000;

export function Diff({ before, after }: { before: string; after: string }) {
  const patch = useMemo(
    () => structuredPatch('', '', before, after, '', '', { context: CONTEXT, timeout: TIMEOUT_MS }),
    [before, after],
  );
  if (!patch) return <p class="empty">The two texts differ too much to compare line by line.</p>;
  if (patch.hunks.length === 0) return <p class="empty">The two texts are the same.</p>;
  return (
    <div class="diff">
      <table aria-label="Changed lines">
        {patch.hunks.map(({ oldStart, newStart, lines }) => {
          let [oldLine, newLine] = [oldStart, newStart];
          const rows = lines
            .filter((line) => !line.startsWith('\\'))
            .map((line, i) => (
              <tr key={i} class={line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : undefined}>
                <td>{line[0] !== '+' && oldLine++}</td>
                <td>{line[0] !== '-' && newLine++}</td>
                <td>{`${line[0]} ${line.slice(1)}`}</td>
              </tr>
            ));
          return <tbody key={oldStart}>{rows}</tbody>;
        })}
      </table>
    </div>
  );
}
