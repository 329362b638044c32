/** The cast of text to any type, wholly in JavaScript: for a reader of files, which compiles no expressions. */
import { type Datum, isJson, isNested, type SqlType } from '../../../planner/index.ts';
import { pack, type Unpacked } from '../../values/index.ts';
import { tryParseJson } from '../json/parse.ts';
import { keyProblem } from './nested.ts';
import { parseBlob, parseDatum } from './parse.ts';
import { Refusal } from './request.ts';
import { splitText } from './split-text.ts';

/** Undefined if the cast fails. */
export function parseAny(text: string, type: SqlType, timeZone?: string): Datum | undefined {
  const value = parseUnpacked(text, type, timeZone);
  return value === undefined ? undefined : pack(value, type);
}

function parseUnpacked(text: Unpacked, type: SqlType, timeZone?: string): Unpacked | undefined {
  if (typeof text !== 'string') return null;
  if (type.kind === 'varchar') return isJson(type) && tryParseJson(text) === undefined ? undefined : text;
  if (type.kind === 'blob') return parseBlob(text);
  if (!isNested(type)) return parseDatum(text, type, timeZone);
  const parts = splitText(text, type);
  if (parts instanceof Refusal) return undefined;
  if (type.kind === 'list') return parseEach(parts, () => type.element, timeZone);
  if (type.kind === 'struct') return parseEach(parts, (at) => type.fields[at].type, timeZone);
  const entries = (parts as readonly Unpacked[]).map((entry) =>
    parseEach(entry, (at) => (at === 0 ? type.key : type.value), timeZone),
  );
  if (!entries.every((entry) => entry !== undefined)) return undefined;
  return keyProblem(entries, type) === undefined ? entries : undefined;
}

function parseEach(
  parts: Unpacked,
  typeAt: (at: number) => SqlType,
  timeZone?: string,
): Unpacked[] | undefined {
  const values = (parts as readonly Unpacked[]).map((part, at) => parseUnpacked(part, typeAt(at), timeZone));
  return values.every((value) => value !== undefined) ? values : undefined;
}
