import { useEffect, useState } from 'preact/hooks';
import { type Refused, refusalOf } from './api.ts';

/** Runs the first render's `work` again `ms` after each time, while the tab is in view. It must not reject. */
export function usePolling(ms: number, work: () => Promise<void>): void {
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stopped = false;
    const turn = async (): Promise<void> => {
      if (!document.hidden) await work();
      if (!stopped) timer = setTimeout(turn, ms);
    };
    turn();
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, []);
}

export interface Asked<T> {
  /** The last answer, which stays while the next is awaited or refused. */
  readonly answer?: T;
  readonly refusal?: Refused;
  readonly waiting: boolean;
}

/** Asks once `inputs` have been the same for `restMs`. An answer to earlier inputs is ignored. */
export function useAnswer<T>(ask: () => Promise<T>, inputs: readonly unknown[], restMs = 0): Asked<T> {
  const [state, setState] = useState<Omit<Asked<T>, 'waiting'> & { inputs?: readonly unknown[] }>({});
  useEffect(() => {
    let wanted = true;
    const settle = (): Promise<unknown> =>
      ask().then(
        (answer) => wanted && setState({ answer, inputs }),
        (error) => wanted && setState(({ answer }) => ({ answer, refusal: refusalOf(error), inputs })),
      );
    const timer = setTimeout(settle, state.inputs ? restMs : 0);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, inputs);
  return { ...state, waiting: !state.inputs?.every((input, i) => input === inputs[i]) };
}

/** State that outlasts a reload of the tab. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState<T>(() => JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? initial);
  const keep = (next: T): void => {
    setValue(next);
    sessionStorage.setItem(key, JSON.stringify(next ?? null));
  };
  return [value, keep];
}

export function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const changed = (): void => setHash(location.hash);
    addEventListener('hashchange', changed);
    return () => removeEventListener('hashchange', changed);
  }, []);
  return hash.slice(1);
}
