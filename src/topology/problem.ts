export type Path = readonly (string | number)[];

/** Something wrong with a topology, placed in its file. */
export interface Problem {
  readonly severity: 'error' | 'warning';
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** Such as `streams[0].stages[1].spec.timeout`. */
  readonly path: string;
  readonly message: string;
  /** Set when the problem is that this variable has no value. */
  readonly variable?: string;
}

export const formatPath = (path: Path): string =>
  path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i > 0 ? `.${step}` : step)).join('');

export const formatProblem = ({ file, line, column, severity, path, message }: Problem): string =>
  `${file}:${line}:${column}: ${severity}: ${path ? `${path}: ` : ''}${message}`;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
