/** What expressions see as `request`. */
export interface RequestInfo {
  readonly source: string;
  /** The name of the key that the client sent, never the key itself. */
  readonly key: string;
  readonly ip: string;
  readonly country: string;
  readonly user_agent: string;
  readonly origin: string;
  /** Milliseconds since the epoch. Expressions see a timestamp. */
  readonly received_at: number;
  /** By lower-case name, without credentials. */
  readonly headers: ReadonlyMap<string, string>;
  /** Where the platform places the client. Not visible to expressions. */
  readonly geo: Geo;
}

export interface Geo {
  readonly continent?: string;
  readonly regionCode?: string;
  readonly city?: string;
}

const CREDENTIAL =
  /authorization|cookie|api-?key|token|secret|password|credential|signature|jwt|^cf-access-|(^|-)auth(-|$)/;

/** Whether `headers` leaves out the header with this lower-case name. */
export const isCredential = (header: string): boolean => CREDENTIAL.test(header);
