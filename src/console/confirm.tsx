import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Refused, refusalOf } from './api.ts';
import { RefusalNotice } from './notice.tsx';

interface Props {
  readonly title: string;
  readonly action: string;
  readonly children: ComponentChildren;
  /** The dialog closes when this resolves, and shows the refusal when it does not. */
  act(): Promise<unknown>;
  onClose(): void;
}

/** The last look before a change to the running pipeline. */
export function Confirm({ title, action, children, act, onClose }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<Refused>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();

  async function go(): Promise<void> {
    if (busy) return;
    setBusy(true);
    await act().then(close, (error) => setRefusal(refusalOf(error)));
    setBusy(false);
  }

  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="confirm-title">
      <h2 id="confirm-title">{title}</h2>
      {children}
      {refusal && <RefusalNotice refusal={refusal} />}
      <div class="actions">
        <button type="button" onClick={close} autofocus>
          Cancel
        </button>
        <button type="button" class="primary" aria-disabled={busy} onClick={go}>
          {action}
        </button>
      </div>
    </dialog>
  );
}
