/** As much of the Workers runtime as Weir uses. Declared here, so that the package's types need no others. */
import type { Service } from '../../component/network.ts';
import type { Database } from '../../runtime/history.ts';

export interface ObjectId {
  toString(): string;
}

export interface StubOptions {
  /** Heeded only when the object is first made. */
  readonly locationHint?: string;
  /** Of the runtime's own repeats of a call. Older runtimes make none, and ignore it. */
  readonly retry?: { readonly maxRetries: number };
}

export interface ObjectNamespace {
  idFromName(name: string): ObjectId;
  idFromString(text: string): ObjectId;
  /** A stub is dead once its object has reset, so none is ever kept. */
  get(id: ObjectId, options?: StubOptions): { fetch(url: string, init?: RequestInit): Promise<Response> };
}

export interface ObjectState {
  readonly id: ObjectId;
  readonly storage: Database & {
    readonly sql: { readonly databaseSize: number };
    get<T>(key: string): Promise<T | undefined>;
    /** Resolves once the writes so far are durable. */
    sync(): Promise<void>;
    setAlarm(time: number): Promise<void>;
    deleteAlarm(): Promise<void>;
  };
}

export interface ExecutionContext {
  waitUntil(work: Promise<unknown>): void;
}

export interface WeirEnv {
  readonly WEIR_OBJECTS: ObjectNamespace;
  readonly WEIR_CONTROL: ObjectNamespace;
  readonly WEIR_ADMIN_TOKEN?: string;
  readonly WEIR_METRICS_TOKEN?: string;
  /** In workerd, whose `fetch` is set to reach private addresses too: a network that does not. Cloudflare needs none. */
  readonly WEIR_PUBLIC_NETWORK?: Service;
  /** Set by `weir serve`, in place of the bundled topology. */
  readonly WEIR_TOPOLOGY?: { readonly text: string; readonly file: string };
  readonly [name: string]: unknown;
}

/** The marks that the platform puts on an error from a stub. */
export interface StubError {
  /** The object was reset or the network failed. Another try, with a new stub, may pass. */
  readonly retryable?: boolean;
  /** The object has too much to do. Trying it again makes that worse. */
  readonly overloaded?: boolean;
}
