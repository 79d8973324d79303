/** Every histogram that Weir exports. Stored counts outlive the nodes that made them, so the list is fixed. */

export interface HistogramFamily {
  readonly name: string;
  readonly help: string;
  readonly bounds: readonly number[];
}

export const REQUEST_DURATION: HistogramFamily = {
  name: 'weir_request_duration_seconds',
  help: 'The time to an answer.',
  bounds: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
};

export const BATCH_RECORDS: HistogramFamily = {
  name: 'weir_batch_records',
  help: 'The records in each batch sent.',
  bounds: [1, 10, 50, 100, 500, 1000, 5000, 10_000, 50_000],
};

export const HISTOGRAMS: readonly HistogramFamily[] = [REQUEST_DURATION, BATCH_RECORDS];
