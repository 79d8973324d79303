import { type Container, RECORD, type RecordIndex } from './record-index.ts';
import { LogRecord, type MessageType, type Signal, Span } from './schema.ts';

let made = 0;

/**
 * Points at one record of a payload, and at what surrounds it, as ranges of `bytes`. Moving it allocates nothing,
 * so whoever keeps a range must copy the numbers.
 */
export class Cursor {
  /** Tells cursors apart, for whoever remembers something about one and must not keep its bytes alive. */
  readonly number: number;
  readonly signal: Signal;
  readonly bytes: Uint8Array;
  /** Counted from 0 among the payload's records. */
  position = -1;
  /** The record's message type. For metrics it follows the metric's kind. */
  type: MessageType = LogRecord;
  tagStart = 0;
  start = 0;
  end = 0;
  /** The same object for as long as records share it, so it serves as a key for what is worked out once. */
  resource!: Container;
  scope!: Container;
  /** The `Metric` message. Only for metrics. */
  metric: Container | undefined = undefined;
  /** The innermost container. */
  container!: Container;
  private containerId = -1;

  constructor(
    private readonly index: RecordIndex,
    private readonly selection: Uint32Array | undefined,
    readonly count: number,
  ) {
    made = (made + 1) & 0x3fffffff;
    this.number = made;
    this.signal = index.signal;
    this.bytes = index.bytes;
    if (index.signal === 'traces') this.type = Span;
  }

  next(): boolean {
    if (this.position + 1 >= this.count) return false;
    this.seek(this.position + 1);
    return true;
  }

  seek(position: number): this {
    const { records } = this.index;
    const at = (this.selection === undefined ? position : this.selection[position]) * RECORD.size;
    this.position = position;
    this.tagStart = records[at + RECORD.tagStart];
    this.start = records[at + RECORD.start];
    this.end = records[at + RECORD.end];
    if (records[at + RECORD.container] !== this.containerId) this.enter(records[at + RECORD.container]);
    return this;
  }

  private enter(id: number): void {
    const container = this.index.containers[id];
    this.containerId = id;
    this.container = container;
    this.scope = container;
    if (this.signal === 'metrics') {
      this.type = container.field.message?.fields[0].message as MessageType;
      this.metric = container.parent as Container;
      this.scope = this.metric.parent as Container;
    }
    this.resource = this.scope.parent as Container;
  }
}
