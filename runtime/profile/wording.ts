/** How all the formats put figures and parts of a plan into words. */
import type {
  ExplainedOperator,
  ExplainedOutput,
  SpoolDecision,
  ExplainedStage,
} from '../../planner/index.ts';

const LISTED_CLASSES = 8;

export function count(rows: number): string {
  return Math.round(rows).toLocaleString('en-US');
}

export function ms(milliseconds: number): string {
  return `${milliseconds.toFixed(1)} ms`;
}

export function stageTitle({ id, instances, classes, outputs }: ExplainedStage): string {
  const notes = [classes && classesText(classes), outputs.length > 1 && 'spool'].filter(Boolean);
  return [`Stage ${id} ×${instances}`, ...notes.map((note) => `(${note})`)].join(' ');
}

function classesText({ kept, modulus }: NonNullable<ExplainedStage['classes']>): string {
  if (kept.length === 0) return `no class of ${modulus}`;
  if (kept.length === modulus) return `all ${modulus} classes`;
  const more = kept.length > LISTED_CLASSES ? `, … ${kept.length} in all,` : '';
  return `${kept.length === 1 ? 'class' : 'classes'} ${kept.slice(0, LISTED_CLASSES).join(', ')}${more} of ${modulus}`;
}

/** How an edge differs from a plain mailbox, after a space. */
export function channelNote({ channel, isBuffered }: ExplainedOutput): string {
  return channel !== 'memory' ? ` (${channel})` : isBuffered ? ' (buffered)' : '';
}

export function rowsText({ rows, estimatedRows }: ExplainedOperator): string {
  return rows === undefined
    ? `~${count(estimatedRows)} rows`
    : `${count(rows)} ${rows === 1 ? 'row' : 'rows'}`;
}

export function stageFigures({ operators, times }: ExplainedStage): string {
  return `${rowsText(operators[0])}${times ? `, ${ms(times.busyMs)}` : ''}`;
}

export function shortened(text: string, characters: number): string {
  const all = Array.from(text.replace(/\p{Cc}/gu, ' '));
  return all.length <= characters ? all.join('') : `${all.slice(0, characters - 1).join('')}…`;
}

/** What a box of the graph shows. A projection or a receive says little that the arrows do not. */
export function mainOperators({ operators }: ExplainedStage): string[] {
  const main = operators.filter(({ kind }) => kind !== 'project' && kind !== 'receive');
  return (main.length > 0 ? main : operators).map(({ text }) => text.replace(/^Scan [^ ]*[/\\]/, 'Scan …/'));
}

/** Those that the guard has refused, each once. */
export function rejections(
  spools: readonly SpoolDecision[],
): { stage: number; verdict: string; cycle: string }[] {
  const all = spools
    .filter(({ isRejectedByGuard }) => isRejectedByGuard)
    .map(({ stage, fallback, reason }) => ({
      stage,
      verdict: `Stage ${stage} is ${fallback === 'buffer' ? 'buffered' : 'not shared'}.`,
      cycle: `${reason}.`,
    }));
  return [...new Map(all.map((rejection) => [rejection.verdict + rejection.cycle, rejection])).values()];
}
