import { useEffect, useRef, useState } from 'react';

/** @import { Failure, Reading } from './types.mjs' */

export const POLL_MS = 2000;

/**
 * Reads now, and again `everyMs` after each reply. A failure takes the value away, so that nothing
 * stale passes for the truth. Returns the function that stops it.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} read
 * @param {(reading: Reading<T>) => void} show
 */
export function poll(read, show, everyMs = POLL_MS) {
  // A browser has few connections to DSH, so a read that is no longer wanted must give its own back.
  const wanted = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let hasJustFailed = false;
  async function once() {
    /** @type {Reading<T>} */
    const reading = await read(wanted.signal).then(
      (value) => ({ value }),
      (failure) => ({ failure, isLasting: hasJustFailed }),
    );
    if (wanted.signal.aborted) return;
    hasJustFailed = Boolean(reading.failure);
    show(reading);
    const pause = reading.failure ? POLL_MS : everyMs;
    if (Number.isFinite(pause)) timer = setTimeout(once, pause);
  }
  once();
  return () => {
    wanted.abort();
    clearTimeout(timer);
  };
}

/**
 * Polls while the component is shown, and starts over when `key` changes or on `refresh`.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} read
 * @param {string} [key] Stands for everything that `read` depends on.
 * @returns {Reading<T> & { key?: string, refresh: () => void }}
 */
export function usePoll(read, key = '', everyMs = POLL_MS) {
  const [reading, setReading] = useState({});
  const [round, setRound] = useState(0);
  // `key` stands for `read`, and `round` forces a read.
  useEffect(() => poll(read, (next) => setReading({ ...next, key }), everyMs), [key, round, everyMs]);
  return { ...reading, refresh: () => setRound((count) => count + 1) };
}

/**
 * The latest value that was not undefined, for a form whose fields must outlast a failed read.
 * @template T
 * @param {T | undefined} value
 */
export function useLastKnown(value) {
  const [last, setLast] = useState(value);
  if (value !== undefined && value !== last) setLast(value);
  return value ?? last;
}

/**
 * Runs one act at a time, and keeps its failure for showing beside the control.
 * @param {() => void} [afterwards]
 */
export function useAct(afterwards) {
  const [state, setState] = useState(/** @type {{ isBusy?: boolean, failure?: Failure }} */ ({}));
  // State would be too late for the second click of a double click.
  const isRunning = useRef(false);
  /** @param {() => unknown} act */
  async function run(act) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await act();
      setState({});
    } catch (failure) {
      setState({ failure: /** @type {Failure} */ (failure) });
    }
    isRunning.current = false;
    afterwards?.();
  }
  return { ...state, run };
}
