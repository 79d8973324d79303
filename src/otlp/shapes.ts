/**
 * V8 forgets the layout of a class when a full collection finds no instance of it, and throws away all optimised code
 * that relied on that layout. The hot path's objects live for less than a request, so it would start cold again every
 * few seconds. One idle instance of each such class prevents that. It is never used, so its fields may hold anything
 * but a fraction, which would give it a layout of its own.
 */
const specimens: object[] = [];

export function keepShapes(...instances: object[]): void {
  specimens.push(...instances);
}
