/** One node's counters, from a list of all of them. `node` is `SOURCE`, `STREAM/` or `STREAM/NAME`. */
export function countsOf(counters, node: string) {
  const [stream, name] = node.includes('/') ? node.split('/') : ['', node];
  const own = counters.filter(({ labels }) => labels.stream === stream && labels.node === name);
  const total = (what) => own.find((counter) => counter.name === `weir_records_${what}_total`)?.value ?? 0;
  const by = (label) =>
    Object.fromEntries(own.filter(({ labels }) => labels[label]).map(({ labels, value }) => [labels[label], value]));
  return {
    in: total('in'),
    out: total('out'),
    failed: total('failed'),
    made: total('made'),
    dropped: by('reason'),
    notes: by('note'),
  };
}
