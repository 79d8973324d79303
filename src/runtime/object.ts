import type { Delivery } from '../component/delivery.ts';
import type { Event } from '../component/event.ts';
import { Lane, Partition } from '../component/order.ts';
import type { Outcome } from '../component/outcome.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { isEntry } from '../topology/topology.ts';

/** How long the pipeline of a replaced version is kept after its last use, for isolates that have yet to switch. */
const RETIRE_MS = 10_000;

interface Guest {
  readonly pipeline: Pipeline;
  active: number;
  usedAt: number;
}

/** The far end of the hop: what one object runs. A Durable Object has one, and so has its in-process twin. */
export class Host {
  private readonly guests = new Map<string, Guest>();
  private latest: Guest | undefined;
  private readonly partition = new Partition();
  private readonly door = new Lane();
  private readonly inPartition = new Set<Promise<Outcome>>();
  private partitionGuest: Guest | undefined;

  /** `version` names the topology, and `build` is called once for each. */
  run(version: string, build: () => Pipeline, node: string, event: Event, delivery: Delivery): Promise<Outcome> {
    const guest = this.guests.get(version) ?? { pipeline: build(), active: 0, usedAt: 0 };
    const consume = guest.pipeline.arrival(node);
    this.guests.set(version, guest);
    this.latest = guest;
    guest.active++;
    const result = isEntry(node)
      ? this.inOrder(guest, (turn) => consume(event, { ...delivery, turn }))
      : Promise.resolve(consume(event, delivery));
    return result.then((outcome) => {
      guest.active--;
      guest.usedAt = Date.now();
      if (this.guests.size > 1) this.retire();
      return outcome;
    });
  }

  knows(version: string): boolean {
    return this.guests.has(version);
  }

  flush(): void {
    for (const { pipeline } of this.guests.values()) pipeline.flush();
  }

  async idle(): Promise<void> {
    for (const { pipeline } of this.guests.values()) await pipeline.idle();
  }

  /** Two versions have separate batches and queues, so an event waits until those of another version are through. */
  private async inOrder(guest: Guest, start: (turn: Delivery['turn']) => Outcome | Promise<Outcome>): Promise<Outcome> {
    const turn = this.partition.join();
    const { result } = await this.door.run(async () => {
      if (guest !== this.partitionGuest) {
        this.partitionGuest?.pipeline.flush();
        await Promise.all(this.inPartition);
        this.partitionGuest = guest;
      }
      const started = Promise.resolve(start(turn));
      this.inPartition.add(started);
      return { result: started };
    });
    const outcome = await result;
    this.inPartition.delete(result);
    turn.leave();
    return outcome;
  }

  private retire(): void {
    for (const [version, guest] of this.guests) {
      if (guest === this.latest || guest.active > 0 || Date.now() - guest.usedAt < RETIRE_MS) continue;
      this.guests.delete(version);
      guest.pipeline.idle().then(() => guest.pipeline.close());
    }
  }
}
