/** One value as text. Rows come with integers of 64 bits and decimals as strings, so nothing is rounded. */
import { formatDatum } from '../../operators/index.ts';
import { DOUBLE, FLOAT } from '../../planner/index.ts';

export type CellWriter = (value: unknown) => string;

const NUMERIC = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))$/;
const CONTROL = /\p{Cc}/gu;
const CONTROL_NAMES: Partial<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

export function isNumericType(type: string): boolean {
  return NUMERIC.test(type);
}

/** As SQL writes a value that is not NULL. */
export function sqlText(type: string): CellWriter {
  if (type === 'DOUBLE') return (value) => formatDatum(value as number, DOUBLE);
  if (type === 'FLOAT') return (value) => formatDatum(value as number, FLOAT);
  if (type.startsWith('TIMESTAMP')) return (value) => String(value).replace('T', ' ').replace('Z', '+00');
  return String;
}

/** Numbers keep every digit. JSON has no infinity and no NaN, so those are strings. */
export function jsonText(type: string): CellWriter {
  if (!isNumericType(type)) return (value) => JSON.stringify(value);
  const text = sqlText(type);
  return (value) => {
    if (value === null) return 'null';
    return typeof value === 'number' && !Number.isFinite(value) ? `"${value}"` : text(value);
  };
}

/** For a person to read: on one line, and with nothing that a terminal would obey. */
export function displayText(type: string): CellWriter {
  const text = sqlText(type);
  return (value) => (value === null ? 'NULL' : visible(text(value)));
}

export function visible(text: string): string {
  return text.replace(
    CONTROL,
    (control) => CONTROL_NAMES[control] ?? `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}
