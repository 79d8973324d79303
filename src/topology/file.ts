export interface TopologyFile {
  readonly text: string;
  /** Names it in problems and in the history. */
  readonly file: string;
}
