/** Respells what catalog queries use of PostgreSQL's syntax and ours lacks. Other statements are left as they are. */
import type { Token } from '../../../planner/index.ts';
import { NUMBER_LISTS } from './tables.ts';

const TYPES: Partial<Record<string, string>> = { oid: 'INTEGER', name: 'VARCHAR', regproc: 'VARCHAR' };
const NUMBER_ARRAY = /^\{[\d,]*\}$/;
const ALIAS_TYPES = ['regclass', 'regtype', 'regnamespace'];
/** Their other arguments only choose a layout, or say what kind of object the first is. */
const OF_ONE_ARGUMENT = /^(pg_get_(expr|viewdef|indexdef|constraintdef|ruledef)|(obj|col)_description)$/;

export function inOurDialect(text: string, all: readonly Token[]): string {
  const isOfCatalog = ({ key }: Token, at: number): boolean =>
    key.startsWith('pg_') || (ALIAS_TYPES.includes(key) && all[at - 1]?.key === '::');
  if (!all.some(isOfCatalog)) return text;
  // Blanks keep the rest in its place, for the position of an error.
  const spellings = new Map<Token, string>();
  const blank = (tokens: readonly Token[]): void => tokens.forEach((token) => spellings.set(token, ''));
  for (const [at, { key }] of all.entries())
    if (key === 'pg_catalog' && all[at + 1]?.key === '.') blank(all.slice(at, at + 2));
  const tokens = all.filter((token) => !spellings.has(token));

  for (const [at, token] of tokens.entries()) {
    const [previous, next] = [tokens[at - 1], tokens[at + 1]];
    if (token.key === 'operator' && next?.key === '(' && tokens[at + 3]?.key === ')')
      blank([token, next, tokens[at + 3]]);
    else if (token.key === 'collate' && /^(default|c)$/i.test(next?.text)) blank([token, next]);
    else if (OF_ONE_ARGUMENT.test(token.key) && next?.key === '(') blank(laterArguments(tokens, at + 2));
    else if (isCatalogArray(tokens, at)) spellings.set(token, `[${token.text.slice(1, -1)}]`);
    else if (previous?.key !== '::' || spellings.has(token)) continue;
    else if (Object.hasOwn(TYPES, token.key)) spellings.set(token, TYPES[token.key] ?? '');
    else if (ALIAS_TYPES.includes(token.key)) castToAlias(text, tokens, at, spellings);
  }

  let [respelt, copied] = ['', 0];
  for (const token of all) {
    const spelling = spellings.get(token);
    if (spelling === undefined) continue;
    respelt += text.slice(copied, token.start) + spelling.padEnd(token.end - token.start);
    copied = token.end;
  }
  return respelt + text.slice(copied);
}

/** As in `polroles = '{0}'`. Beside any other column, such a string is the user's own text. */
function isCatalogArray(tokens: readonly Token[], at: number): boolean {
  const [column, sign, { kind, text }] = [tokens[at - 2], tokens[at - 1], tokens[at]];
  return kind === 'string' && sign?.key === '=' && NUMBER_LISTS.has(column?.key) && NUMBER_ARRAY.test(text);
}

/** From the first comma to the closing parenthesis, which is left. */
function laterArguments(tokens: readonly Token[], first: number): readonly Token[] {
  let comma: number | undefined;
  for (let at = first, depth = 0; at < tokens.length; at++) {
    const { key } = tokens[at];
    if (depth === 0 && key === ')') return tokens.slice(comma ?? at, at);
    if (depth === 0 && key === ',') comma ??= at;
    depth += Number(key === '(' || key === '[') - Number(key === ')' || key === ']');
  }
  return [];
}

/** Such a value is a number that prints as a name. A name is cast to be compared, and a column to be shown. */
function castToAlias(
  text: string,
  tokens: readonly Token[],
  at: number,
  spellings: Map<Token, string>,
): void {
  const [operand, colons, type] = [tokens[at - 2], tokens[at - 1], tokens[at]];
  if (operand === undefined) return;
  spellings.set(colons, '');
  if (operand.kind === 'string' || operand.kind === 'parameter') {
    spellings.set(operand, `to_${type.key}(${text.slice(operand.start, operand.end)})`);
    spellings.set(type, '');
  } else spellings.set(type, `.pg_${type.key}()`);
}
