import { Hint } from '../shared/parts.jsx';
import { useShell } from '../shared/shell.mjs';
import { Files } from './parts.jsx';

/** A longer one, such as a lockfile's, starts folded. */
const MOST_LINES_UNFOLDED = 300;

/** @param {{ diff: import('../shared/types.mjs').Answers['diff'] }} props */
export function Diff({ diff: { files, sections, isCut } }) {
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
            {lines.map(([kind, text], line) => (
              <div key={line} className={kind}>
                {text}
              </div>
            ))}
          </details>
        ))}
      </figure>
    </>
  );
}
