import { useState } from 'react';
import { ask } from '../shared/door.mjs';
import { useAct } from '../shared/hooks.mjs';
import { Hint } from '../shared/parts.jsx';
import { ActFailure } from '../shared/problems.jsx';
import { useShell } from '../shared/shell.mjs';
import { Files } from './parts.jsx';

/** @typedef {import('../shared/types.mjs').Answers['diff']} Reading */

/** A longer one starts folded. */
const MOST_LINES_UNFOLDED = 300;

/** @param {{ taskId: string, diff: Reading }} props */
export function Diff({ taskId, diff: { files, sections, isCut, snapshot } }) {
  const { t } = useShell();
  const count = (/** @type {[string, string][]} */ lines, /** @type {string} */ wanted) =>
    lines.filter(([kind]) => kind === wanted).length;
  return (
    <>
      {isCut && <Files files={files} />}
      {isCut && <Hint>{t('diffCut')}</Hint>}
      <figure className="stack" aria-label={t('diff')}>
        {sections.map(({ name, lines }, at) => (
          <details key={at} className="diff" open={lines.length <= MOST_LINES_UNFOLDED}>
            <summary>
              <span className="file">{name}</span>
              {!isCut && <span className="counts">{`+${count(lines, 'added')} −${count(lines, 'deleted')}`}</span>}
            </summary>
            <Lines lines={lines} />
          </details>
        ))}
        {files.map((file) => file.folded && <FoldedFile key={snapshot + file.path} taskId={taskId} file={file} />)}
      </figure>
    </>
  );
}

/** @param {{ lines: [string, string][] }} props */
const Lines = ({ lines }) =>
  lines.map(([kind, text], line) => (
    <div key={line} className={kind}>
      {text}
    </div>
  ));

/**
 * It is fetched when it is opened, so that it takes no room from the files that are read.
 * @param {{ taskId: string, file: Reading['files'][number] }} props
 */
function FoldedFile({ taskId, file: { path, folded, added, deleted } }) {
  const { t } = useShell();
  const { run, failure } = useAct();
  const [own, setOwn] = useState(/** @type {Reading | undefined} */ (undefined));
  const fetchOwn = () => own ?? run(() => ask('diff', { taskId, paths: [path] }).then(setOwn));
  return (
    <details className="diff" onToggle={fetchOwn}>
      <summary>
        <span className="file">{path}</span>
        <span className="counts">{`${t(`folded.${folded}`)} · +${added} −${deleted}`}</span>
      </summary>
      <ActFailure failure={failure} />
      <Lines lines={own?.sections.flatMap(({ lines }) => lines) ?? []} />
      {own?.isCut && <Hint>{t('diffCut')}</Hint>}
    </details>
  );
}
