// Where the person is in the Tasks page: which list or task, and how far down.

import { useEffect, useLayoutEffect } from 'react';
import { keep, kept, useKept } from '../shared/kept.mjs';

/**
 * @typedef {{ search: string, status: string, client: string, review: boolean, cursors: string[] }} Query
 * @typedef {{ query: Query, taskId: string, isOpen: boolean }} Place `taskId` is the task that was opened last.
 */

/** @type {Place} */
const START = { query: { search: '', status: '', client: '', review: false, cursors: [] }, taskId: '', isOpen: false };
const LIST = 'list';
/** Any of these means that the person has taken over the scrolling. */
const INPUTS = ['wheel', 'pointerdown', 'touchstart', 'keydown'];

/** @param {Place} place */
const viewOf = ({ taskId, isOpen }) => (isOpen ? taskId : LIST);
/** @param {Partial<Place>} changes */
const move = (changes) => keep('place', { ...kept('place', START), ...changes });

export const usePlace = () => useKept('place', START)[0];
export const goBack = () => move({ isOpen: false });
/** @param {Query} query */
export const setQuery = (query) => move({ query });

/** @param {string} taskId */
export function openTask(taskId) {
  keep(`scroll:${taskId}`, 0);
  move({ taskId, isOpen: true });
}

/** The top of the whole list, where the tasks that wait for the person are. */
export function goToTheStart() {
  keep(`scroll:${LIST}`, 0);
  move(START);
  document.querySelector('.dsh-rpc-tasks')?.scrollTo(0, 0);
}

/**
 * Brings each view back to where it was left. Its content arrives in parts, so this follows its height.
 * @param {{ current: HTMLElement | null }} scroller
 * @param {Place} place
 */
export function useKeptScroll(scroller, place) {
  const name = `scroll:${viewOf(place)}`;
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const wanted = kept(name, 0);
    let isRestoring = wanted > 0;
    function restore() {
      if (isRestoring) element?.scrollTo(0, kept(name, 0));
    }
    function remember() {
      // A view that is still being drawn is too short for a moment, which is no choice of the person's.
      if (!isRestoring && element?.isConnected) keep(name, element.scrollTop);
    }
    element.scrollTo(0, wanted);
    const resizes = new ResizeObserver(restore);
    resizes.observe(element.firstElementChild);
    const listening = new AbortController();
    const { signal } = listening;
    element.addEventListener('scroll', remember, { signal });
    for (const input of INPUTS) {
      document.addEventListener(
        input,
        () => {
          isRestoring = false;
        },
        { signal, passive: true },
      );
    }
    return () => {
      resizes.disconnect();
      listening.abort();
    };
  }, [name]);
}

/** Notes that the page is the one in view. A reload unmounts nothing, so the note outlasts it. */
export function useShownNote() {
  useEffect(() => {
    keep('isShown', true);
    return () => keep('isShown', false);
  }, []);
}

/**
 * DSH starts with a conversation, whatever was in view before a reload.
 * @param {() => void} openTasks
 */
export function useReturnAfterReload(openTasks) {
  useEffect(() => {
    if (kept('isShown', false)) openTasks();
  }, []);
}
