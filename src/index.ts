/** The public surface. Whatever is added here is kept for ever. */
export * as z from 'zod';
export { WeirControl } from './adapters/cloudflare/control.ts';
export { WeirObject } from './adapters/cloudflare/object.ts';
export type { RequestInfo } from './cel/request.ts';
export { createWorker, type Worker, type WorkerOptions } from './create-worker.ts';
export {
  type CallContext,
  defineSink,
  defineStage,
  type NodeContext,
  type SinkDefinition,
  type StageDefinition,
  type StageResult,
} from './custom/define.ts';
export { Rejection } from './custom/rejection.ts';
export { fromPlain, getAttribute, type Plain, setAttribute, toPlain } from './otlp/edit/plain.ts';
export type {
  AnyValue,
  DataPoint,
  Item,
  KeyValue,
  LogRecord,
  MetricInfo,
  Resource,
  Scope,
  Span,
} from './otlp/model.ts';
