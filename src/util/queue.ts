/** Runs tasks one at a time, in the order given. A task must not reject. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => T | Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result;
    return result;
  }
}
