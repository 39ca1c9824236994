// One opened file: notes on what lines cannot show, its pictures, and its lines.

import { Fragment, useEffect, useRef, useState } from 'react';
import { ask } from '../shared/door.mjs';
import { count, fileSize } from '../shared/format.mjs';
import { usePoll } from '../shared/hooks.mjs';
import { Paging } from '../shared/parts.jsx';
import { ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { notesOn, visible, visibleDifference } from './wording.mjs';

/** @import { FileView, Finding, IndexedFile, Outline } from '../shared/types.mjs' */

/** @param {{ taskId: string, outline: Outline, file: IndexedFile, findings: Finding[], target?: Finding }} props */
export function FileDiff({ taskId, outline: { before, after }, file, findings, target }) {
  const { t } = useShell();
  // A newly pressed finding goes before the rows that were turned to.
  const [turned, setTurned] = useState({ skip: /** @type {number | undefined} */ (undefined), target });
  const skip = turned.target === target ? turned.skip : undefined;
  const params = { taskId, before, after, path: file.path, from: file.from, line: target?.line, skip };
  const wanted = JSON.stringify(params);
  const { value: view, failure, key } = usePoll((signal) => ask('file', params, signal), wanted, Infinity);
  const body = useRef(/** @type {HTMLDivElement | null} */ (null));
  const isLoaded = Boolean(view) && key === wanted;
  useEffect(() => {
    if (!isLoaded || !target) return;
    const line = body.current?.querySelector(`[data-new="${target.line}"]`) ?? body.current;
    if (!(line instanceof HTMLElement) || skip !== undefined) return;
    line.tabIndex = -1;
    line.focus({ preventScroll: true });
    line.scrollIntoView({ block: 'center' });
  }, [isLoaded, target]);

  if (!view) return failure ? <ReadFailure failure={failure} /> : <p className="note">{t('loading')}</p>;
  const { rows, skipped, rowCount, window: size } = view;
  /** @param {number} next */
  function turnTo(next) {
    setTurned({ skip: next, target });
    body.current?.parentElement?.scrollIntoView();
  }
  return (
    <div ref={body}>
      {notesOn(t, file, view).map((note) => (
        <p key={note} className="note">
          {note}
        </p>
      ))}
      <Pictures view={view} />
      {rows.map((row, at) => (
        <Fragment key={skipped + at}>
          {at > 0 && row.old && rows[at - 1].old && row.old > Number(rows[at - 1].old) + 1 ? <hr /> : null}
          <Line row={row} />
          {findings.map(
            ({ line, text }, nth) =>
              line === row.new && (
                <p key={nth} className="finding">
                  {text}
                </p>
              ),
          )}
        </Fragment>
      ))}
      {rowCount > rows.length && (
        <Paging
          label={t('lineRange', {
            first: count(skipped + 1),
            last: count(skipped + rows.length),
            count: count(rowCount),
          })}
          back={t('previous')}
          onward={t('next')}
          onBack={skipped > 0 ? () => turnTo(skipped - size) : undefined}
          onOnward={skipped + size < rowCount ? () => turnTo(skipped + size) : undefined}
        />
      )}
    </div>
  );
}

/**
 * The style draws its numbers, so that copying takes only the text.
 * @param {{ row: FileView['rows'][number] }} props
 */
function Line({ row }) {
  const { t } = useShell();
  const [kind, sign] = row.old && row.new ? ['context', ' '] : row.new ? ['added', '+'] : ['deleted', '-'];
  return (
    <div className={`code ${kind}`} data-old={row.old} data-new={row.new}>
      <span className="text">
        {sign}
        {row.parts.map((part, at) => {
          if ('text' in part) return visible(part.text);
          if ('differs' in part) return <mark key={at}>{visibleDifference(part.differs)}</mark>;
          return <i key={at}>{t('omitted', { count: count(part.omitted) })}</i>;
        })}
      </span>
    </div>
  );
}

/** @param {{ view: FileView }} props */
function Pictures({ view }) {
  const { t } = useShell();
  if (!view.old?.picture && !view.new?.picture) return null;
  return (
    <div className="pictures">
      {
        /** @type {const} */ (['old', 'new']).map((side) => {
          const about = view[side];
          return (
            about?.picture && (
              <figure key={side}>
                <figcaption className="hint">{`${t(`picture.${side}`)} · ${fileSize(about.size)}`}</figcaption>
                <img src={about.picture} alt={t(`picture.${side}`)} />
              </figure>
            )
          );
        })
      }
    </div>
  );
}
