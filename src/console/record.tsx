import { Fragment } from 'preact';
import type { Difference, Shown } from './records.ts';

export function Headline({ record }: { record: Shown }) {
  return (
    <>
      <span class={`badge ${record.tone}`}>{record.badge}</span>
      <span class="headline">{record.headline}</span>
    </>
  );
}

/** May break after each dot. */
const Name = ({ name }: { name: string }) => <dt>{name.split(/(?<=\.)/).map((part, i) => [part, <wbr key={i} />])}</dt>;

export function Fields({ fields }: Pick<Shown, 'fields'>) {
  return (
    <dl class="fields">
      {[...fields].map(([name, value]) => (
        <Fragment key={name}>
          <Name name={name} />
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Differences({ list }: { list: readonly Difference[] }) {
  return (
    <dl class="fields">
      {list.map(([name, before, after]) => (
        <Fragment key={name}>
          <Name name={name} />
          <dd>
            {before !== undefined && <del>{before}</del>}
            {after !== undefined && <ins>{after}</ins>}
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}
