import { useEffect, useRef, useState } from 'preact/hooks';
import { api, refusalOf, session } from './api.ts';
import { Notice } from './notice.tsx';

const WRONG = 'That is not the admin token';

export function SignIn({ onDone }: { onDone(): void }) {
  const input = useRef<HTMLInputElement>(null);
  const [fault, setFault] = useState('');
  useEffect(() => input.current?.focus(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const token = input.current?.value.trim() ?? '';
    // No header can carry these, and the browser's refusal would look like an outage.
    if (/[\u0100-\uffff]/.test(token)) return setFault(WRONG);
    session.begin(token);
    try {
      await api.versions();
      onDone();
    } catch (error) {
      setFault(session.token === '' ? WRONG : refusalOf(error).message);
      session.end();
    }
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <h1 class="brand">
          <img src="/admin/icon.svg" alt="" /> Weir
        </h1>
        <label>
          Admin token
          <input ref={input} type="password" autocomplete="current-password" required />
        </label>
        {fault && <Notice tone="bad">{fault}</Notice>}
        <button type="submit" class="primary">
          Open the console
        </button>
        <p class="quiet">
          The token is the secret <code>WEIR_ADMIN_TOKEN</code>, or what <code>weir serve</code> printed. It stays in
          this tab.
        </p>
      </form>
    </main>
  );
}
