/** The most records in one request, or in what a stage makes of one. */
export const MAX_RECORDS = 250_000;

/** The most resources, scopes, metrics and metrics' data in one request. Every record may have four of its own. */
export const MAX_CONTAINERS = 4 * MAX_RECORDS;

/** The most attributes in one list, with those before it in the lists around it. Comparing keys takes memory. */
export const MAX_ATTRIBUTES = 500_000;

/** The most values inside one another, counting the outermost. */
export const MAX_DEPTH = 32;

/** The most bytes that repairs and stages may grow one payload to. */
export const MAX_PAYLOAD_BYTES = 32 * 1024 * 1024;

/** Bytes that cannot be decoded, or that nest too deep. The message says where and why. */
export class Malformed extends Error {}

/** More records or bytes than the limits allow. */
export class TooLarge extends Error {}

export const tooManyRecords = (): TooLarge => new TooLarge(`more than ${MAX_RECORDS} records in one request`);

export const tooManyContainers = (): TooLarge =>
  new TooLarge(`more than ${MAX_CONTAINERS} resources, scopes and metrics in one request`);

export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} deep`;
