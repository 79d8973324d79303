/** Bounds the bytes that have been written to a connection and not yet read by the server. First come, first served. */
export class Window {
  private used = 0;
  private readonly waiting = new Set<{ readonly bytes: number; admit(): void }>();

  constructor(private readonly limit: number) {}

  /** False when `timeoutMs` passes first. An empty window admits any size. */
  enter(bytes: number, timeoutMs: number): boolean | Promise<boolean> {
    if (this.waiting.size === 0 && this.take(bytes)) return true;
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        this.waiting.delete(waiter);
        this.leave(0);
        resolve(false);
      }, timeoutMs);
      const waiter = {
        bytes,
        admit(): void {
          clearTimeout(timer);
          resolve(true);
        },
      };
      this.waiting.add(waiter);
    });
  }

  leave(bytes: number): void {
    this.used -= bytes;
    for (const waiter of this.waiting) {
      if (!this.take(waiter.bytes)) return;
      this.waiting.delete(waiter);
      waiter.admit();
    }
  }

  private take(bytes: number): boolean {
    if (this.used > 0 && this.used + bytes > this.limit) return false;
    this.used += bytes;
    return true;
  }
}
