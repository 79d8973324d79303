/** Cuts a list or a payload of `count` elements in the middle. */
export function halves<T extends { slice(start: number, end?: number): T }>(whole: T, count: number): [T, T] {
  return [whole.slice(0, count >> 1), whole.slice(count >> 1)];
}
