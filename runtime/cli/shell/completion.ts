/** What the word before the cursor might become. */
import { functions } from '../../../operators/index.ts';
import { quotedName, RESERVED } from '../../../planner/index.ts';
import type { Database } from '../../index.ts';
import { COMMANDS } from './commands.ts';
import type { Draft } from './draft.ts';

export interface Completions {
  /** What is to be replaced. */
  readonly typed: string;
  readonly choices: readonly string[];
}

interface Described {
  readonly name: string;
  readonly column_names: readonly string[];
}

const KEYWORDS = [
  ...RESERVED,
  ...`alter begin between commit copy delete distributed drop exists explain insert join left like materialized
    partition refresh rollback truncate update values view`.split(/\s+/),
];
const BEFORE_TABLE =
  /(?:\b(?:from|join|into|update|table|view|describe|summarize|truncate)|^\s*\.schema)\s+$/i;

export async function complete(db: Database, { text, before }: Draft): Promise<Completions> {
  if (/^\s*\.\w*$/.test(before)) return matching(before.trim(), [Object.keys(COMMANDS)]);
  const isInName = before.split('"').length % 2 === 0;
  const typed = before.slice(isInName ? before.lastIndexOf('"') : before.search(/[\p{L}\p{N}_]*$/u));
  const context = before.slice(0, before.length - typed.length);
  const { rows: tables } = await db.query<Described>('SHOW ALL TABLES');
  const names = tables.map(({ name }) => quotedName(name));
  if (BEFORE_TABLE.test(context)) return matching(typed, [names]);

  const words = new Set(text.toLowerCase().split(/[^\p{L}\p{N}_]+/u));
  const qualifier = /([\p{L}\p{N}_]+)\.$/u.exec(context)?.[1].toLowerCase();
  const columnsOf = (isChosen: (table: string) => boolean): string[] =>
    tables
      .filter(({ name }) => isChosen(name.toLowerCase()))
      .flatMap((table) => table.column_names.map(quotedName));
  const [mentioned, all] = [columnsOf((table) => words.has(table)), columnsOf(() => true)];
  if (qualifier !== undefined)
    return matching(typed, [columnsOf((table) => table === qualifier), mentioned, all]);
  const keywords = /[a-z]/.test(typed) ? KEYWORDS : KEYWORDS.map((word) => word.toUpperCase());
  const calls = functions.names().map((name) => `${name}(`);
  return matching(typed, [mentioned, [...names, ...all, ...keywords, ...calls]]);
}

/** Those of the first list that has any. */
function matching(typed: string, lists: readonly (readonly string[])[]): Completions {
  const bare = (name: string): string => name.replace(/^"/, '').toLowerCase();
  const matches = lists.map((list) => list.filter((name) => bare(name).startsWith(bare(typed))));
  return { typed, choices: [...new Set(matches.find(({ length }) => length > 0))].sort() };
}

export function commonBeginning(choices: readonly string[]): string {
  const first = Array.from(choices[0]);
  const isShared = (length: number): boolean =>
    choices.every((choice) => choice.toLowerCase().startsWith(first.slice(0, length).join('').toLowerCase()));
  return first.filter((_, at) => isShared(at + 1)).join('');
}
