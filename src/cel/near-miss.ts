const plain = (word: string): string => word.toLowerCase().replace(/[-_]/g, '');

/** Insertions, deletions, substitutions and swaps of neighbours. */
function distance(a: string, b: string): number {
  let before: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      row[j] = Math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] === b[j - 1] ? 0 : 1));
      if (i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1])
        row[j] = Math.min(row[j], before[j - 2] + 1);
    }
    [before, above] = [above, row];
  }
  return above[b.length];
}

/**
 * The candidate that `word` is most likely a slip for: a few keys away, or else cut short. Letter case, `-` and `_`
 * do not count, so `severityText` finds `severity_text`.
 */
export function nearMiss(word: string, candidates: Iterable<string>): string | undefined {
  const typed = plain(word);
  let allowed = typed.length < 3 ? 0 : typed.length < 6 ? 1 : typed.length < 12 ? 2 : 3;
  let closest: string | undefined;
  let longer: string | undefined;
  for (const candidate of candidates) {
    if (candidate === word) continue;
    const meant = plain(candidate);
    if (typed.length >= 3 && meant.startsWith(typed)) longer ??= candidate;
    if (Math.abs(meant.length - typed.length) > allowed) continue;
    const edits = distance(typed, meant);
    if (edits > allowed) continue;
    closest = candidate;
    allowed = edits - 1;
  }
  return closest ?? longer;
}

export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const meant = nearMiss(word, candidates);
  return meant && `did you mean '${meant}'?`;
}
