/** One step as the user writes it, checked and turned into what it does on each signal. */
import * as z from 'zod';
import { compileWherePossible, ExpressionError, type RecordExpression } from '../../src/cel/index.ts';
import type { Regex } from '../../src/cel/regex.ts';
import { VARIABLES } from '../../src/cel/variables.ts';
import { type Condition, condition } from '../../src/component/condition.ts';
import { expression } from '../../src/component/expressions.ts';
import { invalid } from '../../src/component/fields.ts';
import { regex } from '../../src/component/regex-field.ts';
import type { Draft, Value } from '../../src/otlp/edit/draft.ts';
import type { Edit, Part } from '../../src/otlp/edit/records.ts';
import { SIGNALS, type Signal } from '../../src/otlp/schema.ts';
import { list, target } from './target-fields.ts';
import type { BySignal, Holder, Place } from './targets.ts';
import { truncated } from './truncate.ts';

export interface Action {
  readonly writes: readonly Part[];
  /** `evaluate` gives the step's `value` for the record. Throws `ExpressionError` before it changes anything. */
  apply(edit: Edit, evaluate: () => Value | undefined): void;
}

export interface Step {
  readonly when: Condition | undefined;
  /** Under the name that the user gave it, which is where the loader reports a problem with it. */
  readonly value: RecordExpression<'movable'> | undefined;
  readonly actions: BySignal<Action>;
}

/** A word, a host name, a version or a URL. */
const looksConstant = (source: string): boolean =>
  /^[\w ./:@-]+$/.test(source) && !(source.includes('.') && VARIABLES.has(source.split('.')[0]));

function compileValue(source: string): BySignal<RecordExpression<'movable'>> {
  const advice = `value is an expression, so for a constant string write "'${source}'"`;
  if (/^\d{4}-\d\d-\d\d$/.test(source)) throw new ExpressionError(`${advice} (this is a subtraction)`);
  try {
    return compileWherePossible(source, 'movable');
  } catch (error) {
    if (!(error instanceof ExpressionError) || !looksConstant(source)) throw error;
    throw new ExpressionError(`${advice} (${error.message})`);
  }
}

const changed = target('changed');

const fields = z.strictObject({
  set: changed.optional().describe('The attribute or field that gets `value`.'),
  value: expression(compileValue).optional().describe('What `set` writes; null writes nothing.'),
  if_absent: z.boolean().optional().describe('Makes `set` leave alone what is there already.'),
  delete: changed.optional().describe('The attribute or field to remove.'),
  rename: changed.optional().describe('The attribute or field whose value moves to `to`.'),
  to: changed.optional().describe('Where `rename` puts the value.'),
  delete_matching: list.optional().describe('The list that loses every key in which `pattern` finds a match.'),
  pattern: regex.optional().describe('An RE2 pattern, for `delete_matching`.'),
  keep: list.optional().describe('The list that loses every key but `keys`.'),
  keys: z.array(z.string()).optional().describe('The keys that `keep` leaves.'),
  truncate: list.optional().describe('The list whose strings are cut to `length`.'),
  length: z.int().min(1).optional().describe('The most characters that `truncate` leaves of a string.'),
  when: condition.optional().describe('Limits the step to the records that match.'),
});

type Given = z.output<typeof fields>;

/** The field that each verb needs beside it. */
const VERBS = {
  set: 'value',
  delete: 'delete',
  rename: 'to',
  delete_matching: 'pattern',
  keep: 'keys',
  truncate: 'length',
} as const;

const inEvents = (change: (event: Draft, evaluate: () => Value | undefined) => void): Action => ({
  writes: ['record'],
  apply(edit, evaluate) {
    let result: [Value | undefined] | undefined;
    const once = (): Value | undefined => {
      result ??= [evaluate()];
      return result[0];
    };
    edit.record.editEach('events', (event) => change(event, once));
  },
});

function set(place: Place, ifAbsent = false): Action {
  const isDue = (draft: Draft): boolean => place.exists?.(draft) !== false && !(ifAbsent && place.read(draft));
  if (place.inEvents) {
    return inEvents((event, evaluate) => {
      const result = isDue(event) && evaluate();
      if (result) place.write(event, result);
    });
  }
  return {
    writes: [place.part],
    apply(edit, evaluate) {
      const result = isDue(edit.read(place.part)) && evaluate();
      if (result) edit.change(place.part, place.write, result);
    },
  };
}

const isInside = (inner: Place, outer: Place): boolean =>
  /^body\b/.test(outer.name) && inner.name.startsWith(`${outer.name}.`);

/** For two places of which one is inside the other. Clearing comes first, since afterwards it would undo the writing. */
const renameInBody = (from: Place, to: Place): Action => ({
  writes: ['record'],
  apply({ record }) {
    const value = from.read(record);
    if (!value) return;
    const body = record.get('body');
    from.clear(record);
    if (to.exists?.(record) === false) record.set('body', body);
    else to.write(record, value);
  },
});

function rename(from: Place, to: Place): Action {
  if (from.inEvents) {
    return inEvents((event) => {
      const value = from.read(event);
      if (!value) return;
      to.write(event, value);
      from.clear(event);
    });
  }
  if (isInside(from, to) || isInside(to, from)) return renameInBody(from, to);
  const interpret = from.reads ? undefined : to.interpret;
  return {
    writes: [from.part, to.part],
    apply(edit) {
      const value = from.read(edit.read(from.part));
      if (!value || to.exists?.(edit.read(to.part)) === false) return;
      // Writing comes first because it can fail.
      edit.change(to.part, to.write, interpret?.(value) ?? value);
      edit.change(from.part, from.clear);
    },
  };
}

const always = (holder: Holder, change: (draft: Draft) => void): Action =>
  holder.inEvents ? inEvents(change) : { writes: [holder.part], apply: (edit) => edit.change(holder.part, change) };

const MAX_REMEMBERED = 1024;
const LONGEST_REMEMBERED = 128;

/** The same few keys come with every record, and RE2 is slow. */
function remembering(pattern: Regex): (key: string) => boolean {
  const known = new Map<string, boolean>();
  return (key) => {
    let result = known.get(key);
    if (result !== undefined) return result;
    result = pattern.test(key);
    if (known.size === MAX_REMEMBERED) known.clear();
    if (key.length <= LONGEST_REMEMBERED) known.set(key, result);
    return result;
  };
}

function actionOf(given: Given, signal: Signal): Action | undefined {
  const place = (given.set ?? given.delete ?? given.rename)?.[signal];
  const value = given.value?.[signal];
  const to = given.to?.[signal];
  if (place && value) return set(place, given.if_absent);
  if (place && to) return rename(place, to);
  if (place && given.delete) return always(place, place.clear);
  const holder = (given.delete_matching ?? given.keep ?? given.truncate)?.[signal];
  if (!holder) return undefined;
  const { length } = given;
  if (length) return always(holder, (draft) => draft.changeAttributes((one) => truncated(one, length)));
  const kept = new Set(given.keys);
  const goes = given.pattern ? remembering(given.pattern) : (key: string): boolean => !kept.has(key);
  return always(holder, (draft) => draft.deleteAttributes(goes));
}

/** A problem, and the field that it is reported at. */
type Problem = [message: string, field?: keyof Given];

function shapeProblem(given: Given): Problem | undefined {
  const names = Object.keys(VERBS) as (keyof typeof VERBS)[];
  const [verb, second] = names.filter((name) => given[name]);
  if (!verb) return [`a step needs one of ${names.join(', ')}`];
  if (second) return [`a step does one thing: give ${verb} and ${second} a step each`, second];
  if (!given[VERBS[verb]]) return [`${verb} needs \`${VERBS[verb]}\``, verb];
  const allowed = ['when', verb, VERBS[verb], verb === 'set' && 'if_absent'];
  const stray = (Object.keys(given) as (keyof Given)[]).find((name) => !allowed.includes(name));
  return stray && [`${stray} does not go with ${verb}`, stray];
}

const DECIDED_LATER = ['dyn', 'AnyValue', 'null'];

function typeProblem(given: Given, signal: Signal): Problem | undefined {
  const from = given.rename?.[signal];
  const to = (given.set ?? given.to)?.[signal];
  if (from && from.name === to?.name) return ['rename and to are the same', 'to'];
  if (from && to && from.inEvents !== to.inEvents)
    return ["a span has many events, so rename moves an event's attribute only within that event", 'to'];
  const type = given.value?.[signal]?.type ?? from?.reads;
  if (!to?.types || !type || DECIDED_LATER.includes(type) || to.types.includes(type)) return undefined;
  return [`${to.name} takes ${to.types.join(' or ')}, and this is ${type}`, given.set ? 'value' : 'to'];
}

function signalProblem({ set, when }: Given, signals: readonly Signal[]): Problem | undefined {
  if (signals.length === 0) return ['no signal has both this and the target', set ? 'value' : 'to'];
  const missed = when?.namesSignals && SIGNALS.find((one) => when.expressions[one] && !signals.includes(one));
  return missed ? [`this step works on ${signals.join(' and ')}, not on ${missed}`, 'when'] : undefined;
}

export const step: z.ZodType<Step> = fields.transform((given, context) => {
  const signals = SIGNALS.filter((signal) => actionOf(given, signal));
  const problem =
    shapeProblem(given) ??
    signalProblem(given, signals) ??
    signals.map((signal) => typeProblem(given, signal)).find(Boolean);
  if (problem) return invalid(context, problem[0], problem[1] ? [problem[1]] : []);
  const actions = Object.fromEntries(signals.map((signal) => [signal, actionOf(given, signal)]));
  return { when: given.when, value: given.value?.[signals[0]], actions };
});
