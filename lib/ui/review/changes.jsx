// The index of a change's files. Each opens in its place, and is only then loaded.

import { useEffect, useRef } from 'react';
import { count } from '../shared/format.mjs';
import { useKept } from '../shared/kept.mjs';
import { Button, Disclosure, Hint, Paging, Section } from '../shared/parts.jsx';
import { Problem, ReadFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { FileDiff } from './file-diff.jsx';
import { visible } from './wording.mjs';

/** @import { Detail, Finding, IndexedFile, Outline } from '../shared/types.mjs' */
/** @import { Review } from './use-review.mjs' */

const FILES_PER_PAGE = 50;
/** A change with more starts as a bare index. */
const MOST_FILES_OPEN = 8;
const MOST_LINES_OPEN = 300;

/** @type {{ filter: string, page: number, opened: [string, boolean][] }} */
const UNREAD = { filter: '', page: 0, opened: [] };

/**
 * `target` is the finding that the person has pressed last.
 * @param {{ task: Detail, review: Review, target?: Finding }} props
 */
export function Changes({ task, review, target }) {
  const { t } = useShell();
  const { checkout, hasEnded } = task;
  const { outline, outlineFailure } = review;
  const ignored = checkout?.ignored ?? [];
  const isApplied = checkout?.state === 'applied';
  const isEmpty = outline?.files.length === 0;
  return (
    <Section title={t(isApplied ? 'brought' : 'checkout')}>
      {checkout?.problem && <Problem summary={t('notRecorded')} message={checkout.problem} />}
      {!hasEnded && <Hint>{t('checkoutBusy')}</Hint>}
      <ReadFailure failure={outlineFailure?.code ? outlineFailure : undefined} />
      {hasEnded && !outline && !outlineFailure && <Hint>{t('loading')}</Hint>}
      {isEmpty && ignored.length === 0 && !checkout?.hasWorkAside && <Hint>{t('noChanges')}</Hint>}
      {checkout?.hasWorkAside && <Problem summary={t('workAside')} />}
      {ignored.length > 0 && <Problem summary={t(isEmpty ? 'onlyIgnored' : 'ignored')} message={ignored.join('\n')} />}
      {outline && !isEmpty && checkout?.state === 'open' && <Hint>{t('openHelp')}</Hint>}
      {outline && !isEmpty && <Index task={task} outline={outline} review={review} target={target} />}
    </Section>
  );
}

/** @param {{ task: Detail, outline: Outline, review: Review, target?: Finding }} props */
function Index({ task, outline, review: { leftOut, setLeftOut }, target }) {
  const { t } = useShell();
  const [reading, setReading] = useKept(`reading:${task.taskId}`, UNREAD);
  const top = useRef(/** @type {HTMLDivElement | null} */ (null));
  const files = withFileOf(target, outline.files);
  useEffect(() => {
    if (!target) return;
    const page = Math.floor(files.findIndex(({ path }) => path === target.path) / FILES_PER_PAGE);
    setReading({ filter: '', page, opened: [...new Map(reading.opened).set(target.path, true)] });
  }, [target]);

  const words = reading.filter.toLowerCase().replaceAll('\\', '/').split(/\s+/);
  const matching = files.filter(({ path }) => words.every((word) => path.toLowerCase().includes(word)));
  const lastPage = Math.max(0, Math.ceil(matching.length / FILES_PER_PAGE) - 1);
  const page = Math.min(reading.page, lastPage);
  const shown = matching.slice(page * FILES_PER_PAGE, (page + 1) * FILES_PER_PAGE);

  const opened = new Map(reading.opened);
  const isSmall = outline.files.length <= MOST_FILES_OPEN;
  /** @param {IndexedFile} file */
  const isOpen = ({ path, folded, added, deleted }) =>
    opened.get(path) ?? (isSmall && !folded && added + deleted <= MOST_LINES_OPEN);
  /** @type {(some: IndexedFile[], toOpen: boolean) => void} */
  function setOpen(some, toOpen) {
    for (const { path } of some) opened.set(path, toOpen);
    setReading({ ...reading, opened: [...opened] });
  }
  /** @param {number} next */
  function turnTo(next) {
    setReading({ ...reading, page: next });
    top.current?.scrollIntoView();
  }
  /** @type {(file: IndexedFile, isIncluded: boolean) => void} */
  function include({ path, from }, isIncluded) {
    const own = from ? [path, from] : [path];
    const others = leftOut.filter((other) => !own.includes(other));
    setLeftOut(isIncluded ? others : [...others, ...own]);
  }

  const readable = shown.filter(({ folded }) => !folded);
  const mayLeaveOut = task.checkout?.state === 'open' && (outline.files.length > 1 || leftOut.length > 0);
  const findings = task.review?.stale ? [] : (task.review?.findings ?? []);
  return (
    <figure className="stack" aria-label={t('diff')}>
      <div ref={top} className="row">
        <p className="meta">
          <span>{sizeInWords(t, outline.files)}</span>
          {mayLeaveOut && <span>{t('leaveOutHelp')}</span>}
        </p>
        {!isSmall && (
          <input
            type="search"
            aria-label={t('findFile')}
            placeholder={t('findFile')}
            value={reading.filter}
            onChange={({ target: field }) => setReading({ ...reading, filter: field.value, page: 0 })}
          />
        )}
        {outline.files.length > 1 &&
          (shown.some(isOpen) ? (
            <Button onPress={() => setOpen(shown, false)}>{t('closeAll')}</Button>
          ) : (
            <Button onPress={() => setOpen(readable.length > 0 ? readable : shown, true)}>{t('openAll')}</Button>
          ))}
      </div>
      {shown.length === 0 && <Hint>{t('noFileMatches')}</Hint>}
      <ul className="index">
        {shown.map((file) => (
          <li key={file.path} className="diff">
            <div className="head">
              <Disclosure isOpen={isOpen(file)} onToggle={(toOpen) => setOpen([file], toOpen)}>
                <span className="file">{visible(file.path)}</span>
              </Disclosure>
              <FileFacts file={file} edited={task.check?.edited ?? []} />
              {mayLeaveOut && file.kind !== 'unchanged' && (
                <input
                  type="checkbox"
                  aria-label={t('include', { path: file.path })}
                  title={t('include', { path: file.path })}
                  checked={!leftOut.includes(file.path)}
                  onChange={({ target: box }) => include(file, box.checked)}
                />
              )}
            </div>
            {isOpen(file) && (
              <FileDiff
                taskId={task.taskId}
                outline={outline}
                file={file}
                findings={findings.filter(({ path }) => path === file.path)}
                target={target?.path === file.path ? target : undefined}
              />
            )}
          </li>
        ))}
      </ul>
      {lastPage > 0 && (
        <Paging
          label={t('fileRange', {
            first: count(page * FILES_PER_PAGE + 1),
            last: count(page * FILES_PER_PAGE + shown.length),
            count: count(matching.length),
          })}
          back={t('previous')}
          onward={t('next')}
          onBack={page > 0 ? () => turnTo(page - 1) : undefined}
          onOnward={page < lastPage ? () => turnTo(page + 1) : undefined}
        />
      )}
    </figure>
  );
}

/**
 * A finding may be about a file that the task should have changed, and has not.
 * @param {Finding | undefined} finding
 * @param {IndexedFile[]} files
 * @returns {IndexedFile[]}
 */
function withFileOf(finding, files) {
  if (!finding || files.some(({ path }) => path === finding.path)) return files;
  return [...files, { path: finding.path, kind: 'unchanged', added: 0, deleted: 0 }];
}

/**
 * @param {import('../shared/types.mjs').Translate} t
 * @param {IndexedFile[]} files
 */
function sizeInWords(t, files) {
  const sum = (/** @type {'added' | 'deleted'} */ key) => count(files.reduce((total, file) => total + file[key], 0));
  const size = { files: count(files.length), added: sum('added'), deleted: sum('deleted') };
  return t(files.length === 1 ? 'sizeOfOne' : 'size', size);
}

/** @param {{ file: IndexedFile, edited: string[] }} props */
function FileFacts({ file: { path, from, kind, folded, binary, added, deleted }, edited }) {
  const { t } = useShell();
  return (
    <span className="meta">
      {edited.some((test) => test === path || test === from) && <span className="tag warning">{t('editedTest')}</span>}
      {kind !== 'edited' && <span>{t(`file.${kind}`)}</span>}
      {folded && <span>{t(`folded.${folded}`)}</span>}
      {!binary && kind !== 'unchanged' && <span>{`+${count(added)} −${count(deleted)}`}</span>}
    </span>
  );
}
