/**
 * V8 forgets the layout of a class when a full collection finds no instance of it, and throws away all optimised code
 * that relied on that layout. The hot path's objects live for less than a request, so it would start cold again every
 * few seconds. One idle instance of each such class prevents that. It is never used, so its fields may hold anything,
 * as long as they have a fraction or a large number in the same places as those in use: that makes another layout.
 */
const specimens: object[] = [];

/** For a specimen's field that holds a time, which is too large for a small integer. */
export const A_TIME = 2 ** 40;

export function keepShapes(...instances: object[]): void {
  specimens.push(...instances);
}
