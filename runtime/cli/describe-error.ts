/** An error for a person: what went wrong, the line of SQL with a caret under the place, and a hint. */

import type { SqlError } from '../index.ts';
import { visibleLines } from './cells.ts';
import type { Script } from './invocation.ts';
import { cellsOf } from './terminal.ts';

/** How much of a long line is shown on each side of the caret. */
const CONTEXT_CHARACTERS = 60;

export function describeError(
  { code, message, line, column, hint, cause }: SqlError,
  script?: Script,
): string {
  const parts = [`${code}: ${message}`];
  if (script !== undefined && line !== undefined && column !== undefined) {
    if (script.file !== undefined) parts.push(`at ${script.file}:${line}:${column}`);
    parts.push(...excerpt(script.text.split('\n')[line - 1] ?? '', line, column));
  }
  if (hint !== undefined) parts.push(`Hint: ${hint}`);
  if (code === 'INTERNAL' && cause instanceof Error) parts.push(cause.stack ?? '');
  return visibleLines(parts.join('\n'));
}

function excerpt(source: string, line: number, column: number): string[] {
  // A space for a tab keeps the columns, wherever the terminal has its stops.
  const text = source.replace(/\p{Cc}/gu, ' ');
  const at = column - 1;
  const [start, end] = [Math.max(0, at - CONTEXT_CHARACTERS), at + CONTEXT_CHARACTERS];
  const before = (start > 0 ? '…' : '') + text.slice(start, at);
  const after = text.slice(at, end) + (end < text.length ? '…' : '');
  const margin = ' '.repeat(String(line).length);
  return [`  ${line} | ${before}${after}`.trimEnd(), `  ${margin} | ${' '.repeat(cellsOf(before))}^`];
}
