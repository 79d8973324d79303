import type { ComponentChildren } from 'preact';
import type { Refused } from './api.ts';

export type Tone = 'good' | 'warn' | 'bad';

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function RefusalNotice({ refusal }: { refusal: Pick<Refused, 'message' | 'problems'> }) {
  const errors = refusal.problems.filter(({ severity }) => severity === 'error');
  return (
    <Notice tone="bad">
      <p class="sentence">{refusal.message}</p>
      {errors.map(({ line, path, message }) => (
        <p key={path + message}>
          Line {line}: {message}
        </p>
      ))}
    </Notice>
  );
}
