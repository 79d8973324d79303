import { Malformed } from '../otlp/limits.ts';

/**
 * Thrown by a stage or a sink for data that will never be accepted. The client gets `422` with the message, and does
 * not send the data again.
 *
 * @example throw new Rejection('every record needs a tenant')
 */
export class Rejection extends Malformed {}
