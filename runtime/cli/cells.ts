import type { SqlType } from '../../planner/index.ts';
import { type CellWriter, sqlText } from '../results/index.ts';

const CONTROL = /\p{Cc}/gu;
const CONTROL_NAMES: Partial<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** For a person to read: on one line, and with nothing that a terminal would obey. */
export function displayText(type: SqlType): CellWriter {
  const text = sqlText(type);
  return (value) => (value === null ? 'NULL' : visible(text(value)));
}

export function visible(text: string): string {
  return text.replace(
    CONTROL,
    (control) => CONTROL_NAMES[control] ?? `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

export function visibleLines(text: string): string {
  return text.split(/\r?\n/).map(visible).join('\n');
}
