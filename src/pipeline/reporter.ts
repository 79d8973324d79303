import { type Account, CONTINUING } from '../component/budget.ts';
import type { Context } from '../component/context.ts';
import type { Delivery } from '../component/delivery.ts';
import { countRecords, type Event } from '../component/event.ts';
import type { Failure } from '../component/outcome.ts';
import { Reservation } from '../component/reservation.ts';
import { type Labelled, type Topology, titleOf } from '../topology/topology.ts';
import { printable, shorten } from '../util/text.ts';
import type { Meter } from './meters.ts';
import type { Services } from './services.ts';

const MAX_MESSAGE = 600;

/** What the builder wraps around every node: its counters, its tap, and its name on everything that it says. */
export class Reporter {
  readonly meter: Meter;
  readonly context: Context;
  private account: Account | undefined;

  constructor(
    readonly node: Labelled,
    private readonly topology: Topology,
    readonly services: Services,
  ) {
    this.meter = services.meters.of(node);
    this.context = {
      ...services.facilities,
      name: node.name,
      print: (line) => services.print(printable(topology.mask(line))),
      complain: (detail) => this.complain(detail),
    };
  }

  readonly say = (text: string): string =>
    `${this.topology.mask(titleOf(this.node))}: ${shorten(this.topology.mask(text), MAX_MESSAGE)}`;

  complain(detail: string): void {
    if (this.meter.error(shorten(this.topology.mask(detail), MAX_MESSAGE)))
      this.services.complain(printable(this.say(detail)));
  }

  /** Nothing is leased until it is told how much. */
  reservation({ deadline, heldBytes }: Delivery): Reservation {
    this.account ??= this.context.memory.account(`node ${this.node.id}`, CONTINUING);
    return new Reservation(this.account, deadline, heldBytes);
  }

  /** Shows the tap the records that leave the node. */
  show(event: Event): void {
    this.meter.tap(event, this.topology.mask);
    this.services.observe?.(this.node, event);
  }

  /** Counts the event as failed here, and gives the failure as the caller may see it. */
  fail(event: Event, failure: Failure, delivery: Delivery): Failure {
    const { kind, message, detail, afterMs, excess, untried } = failure;
    this.meter.failed(countRecords(event));
    this.complain(detail ? `${message}: ${detail}` : message);
    if (kind === 'retry') delivery.position?.fail();
    return {
      kind,
      message: this.say(message),
      ...(afterMs !== undefined && { afterMs }),
      ...(excess && { excess }),
      ...(untried && { untried }),
    };
  }
}
