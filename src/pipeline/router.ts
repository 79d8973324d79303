import { ExpressionError } from '../cel/index.ts';
import type { RequestInfo } from '../cel/request.ts';
import type { Condition } from '../component/condition.ts';
import type { Event } from '../component/event.ts';
import type { Payload } from '../otlp/payload.ts';
import { keepShapes } from '../otlp/shapes.ts';
import { DEFAULT_ROUTE, type Node } from '../topology/topology.ts';

export interface Routed {
  /** What each child takes. */
  readonly shares: readonly Event[];
  /** The records that at least one child takes. */
  readonly taken: Event;
}

interface Route {
  readonly name: string;
  readonly condition: Condition;
  /** The children that use it, by index. */
  readonly takers: readonly number[];
}

/** Shares a parent's output among its children, testing each route once per record. */
export class Router {
  private readonly routes: readonly Route[];
  private readonly defaultTakers: readonly number[];
  private readonly takesAll: boolean;

  constructor(
    private readonly children: readonly Node[],
    conditions: ReadonlyMap<string, Condition>,
  ) {
    const takersOf = (route: string): number[] =>
      children.flatMap((child, i) => (child.routes?.includes(route) ? [i] : []));
    this.defaultTakers = takersOf(DEFAULT_ROUTE);
    this.routes = [...conditions]
      .map(([name, condition]) => ({ name, condition, takers: takersOf(name) }))
      .filter(({ takers }) => takers.length > 0 || this.defaultTakers.length > 0);
    this.takesAll = children.some((child) => !child.routes);
  }

  /** Throws `ExpressionError`. */
  route(event: Event, request: RequestInfo | undefined): Routed {
    const shares = this.children.map((): Payload[] => []);
    const taken: Payload[] = [];
    for (const payload of event) {
      const lists = this.match(payload, request);
      for (const [i, list] of lists.entries()) {
        const share = list ? payload.select(list.positions.subarray(0, list.count)) : payload;
        if (share.count > 0) (shares[i] ?? taken).push(share);
      }
    }
    return { shares, taken };
  }

  /** A list of positions for each child, and a last one for all of them together. Missing where that is everything. */
  private match(payload: Payload, request: RequestInfo | undefined): (List | undefined)[] {
    const lists = this.children.map((child) => child.routes && new List(payload.count));
    const any = new List(payload.count);
    const live = this.routes.flatMap((route) => {
      const test = route.condition.bind(payload, request);
      return test ? [{ ...route, test }] : [];
    });
    const give = (takers: readonly number[], position: number): void => {
      for (const taker of takers) lists[taker]?.add(position);
      if (takers.length > 0) any.add(position);
    };
    let at = 0;
    try {
      for (const cursor = payload.cursor(); cursor.next(); ) {
        let matched = false;
        for (at = 0; at < live.length; at++) {
          if (!live[at].test(cursor)) continue;
          matched = true;
          give(live[at].takers, cursor.position);
        }
        if (!matched) give(this.defaultTakers, cursor.position);
      }
    } catch (error) {
      throw error instanceof ExpressionError
        ? new ExpressionError(`route "${live[at].name}": ${error.message}`)
        : error;
    }
    return [...lists, this.takesAll ? undefined : any];
  }
}

class List {
  readonly positions: Uint32Array;
  count = 0;

  constructor(capacity: number) {
    this.positions = new Uint32Array(capacity);
  }

  /** Positions come in ascending order, so a repeat is always of the last one. */
  add(position: number): void {
    if (this.count === 0 || this.positions[this.count - 1] !== position) this.positions[this.count++] = position;
  }
}

keepShapes(new List(0));
