const MAX_MESSAGE = 300;

/** An expression is wrong, or failed on a record. The message is one short line, fit to be shown to a client. */
export class ExpressionError extends Error {
  override readonly name = 'ExpressionError';

  constructor(message: string) {
    const line = message.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ');
    super(line.length > MAX_MESSAGE ? `${line.slice(0, MAX_MESSAGE).toWellFormed()}…` : line);
  }
}

/** Fails an evaluation. `why` never quotes a value: it may be a secret, and the client reads the message. */
export function fail(why: string): never {
  // A client can make every record fail, and nine tenths of an error's cost is its stack.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = new ExpressionError(why);
  Error.stackTraceLimit = stackTraceLimit;
  throw error;
}

/** A mistake found at load, at an offset in the expression's text. */
export class Mistake extends Error {
  constructor(
    what: string,
    readonly at: number,
    readonly advice?: string,
  ) {
    super(what);
  }

  in(source: string): ExpressionError {
    const lines = source.slice(0, this.at).split('\n');
    const line = source.trimEnd().includes('\n') ? `line ${lines.length}, ` : '';
    const place = `${line}column ${[...lines[lines.length - 1]].length + 1}`;
    return new ExpressionError(`${this.message} at ${place}${this.advice ? `: ${this.advice}` : ''}`);
  }
}
