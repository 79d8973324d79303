/** Overloads by their signature, in the notation of cel-js. A method's receiver is its first argument. */
export type Library = Readonly<Record<string, (...values: never[]) => unknown>>;
