/** Tells the few statements that the server answers itself from those of the engine, and names each when it is done. */
import { parse, SqlError, type Statement, type Token, tokenize, VARCHAR } from '../../planner/index.ts';
import type { ResultColumn } from '../results/index.ts';
import { inOurDialect } from './catalog/dialect.ts';
import { Variables } from './variables.ts';

export type Command =
  | { readonly kind: 'empty' }
  /** Without a value, to its default. */
  | { readonly kind: 'set'; readonly name: string; readonly value?: string; readonly isReset?: boolean }
  | { readonly kind: 'show'; readonly name: string }
  /** Without a name, all prepared statements. */
  | { readonly kind: 'deallocate'; readonly name: string | undefined }
  | { readonly kind: 'discard' }
  | {
      readonly kind: 'sql';
      readonly text: string;
      readonly statement: Statement;
      /** The numbers of the parameters that stand for arrays, as in `= ANY($1)`. */
      readonly arrays: ReadonlySet<number>;
    };

const ISOLATION = /^(?:session characteristics as )?transaction isolation level (.+)$/;

/** `text` is at most one statement. */
export function readCommand(text: string, variables: Variables): Command {
  const tokens = tokenize(text).filter(({ kind, key }) => kind !== 'end' && key !== ';');
  if (tokens.length === 0) return { kind: 'empty' };
  const own = ownCommand(tokens, variables);
  if (own !== undefined) return own;
  const ours = inOurDialect(text, tokens);
  const [statement] = parse(ours);
  if (statement.parameters.some(({ style }) => style === 'named'))
    throw new SqlError('SQL_SYNTAX', 'Parameters are written $1, $2, …', statement.parameters[0].at);
  if (statement.kind === 'set' && statement.value === undefined)
    return { kind: 'set', name: statement.name.toLowerCase(), isReset: tokens[0].key === 'reset' };
  if (copiesStream(statement))
    throw new SqlError('NOT_SUPPORTED', 'COPY cannot go through the connection', {
      hint: 'Use INSERT and SELECT, or a file in one of the allowed directories.',
    });
  const isArray = ({ kind }: Token, at: number): boolean =>
    kind === 'parameter' && /^(any|all|some) \( +\)$/.test(keysOf(tokens.slice(Math.max(0, at - 2), at + 2)));
  return {
    kind: 'sql',
    text: ours,
    statement,
    arrays: new Set(tokens.filter(isArray).map((token) => Number(token.text.slice(1)))),
  };
}

function copiesStream(statement: Statement): boolean {
  if (statement.kind !== 'copyTo' && statement.kind !== 'copyFrom') return false;
  return statement.path.kind === 'string' && /^\/dev\/std(in|out)$/.test(statement.path.value);
}

function keysOf(tokens: readonly Token[]): string {
  return tokens.map(({ key }) => key).join(' ');
}

function ownCommand([{ key: verb }, ...rest]: readonly Token[], variables: Variables): Command | undefined {
  if (verb === 'discard' && keysOf(rest) === 'all') return { kind: 'discard' };
  const [, level] = ISOLATION.exec(verb === 'set' ? keysOf(rest) : '') ?? [];
  if (level !== undefined) return { kind: 'set', name: 'transaction_isolation', value: level };
  const [first, sign, ...values] = ['session', 'prepare'].includes(rest[0]?.key) ? rest.slice(1) : rest;
  if (first === undefined) return undefined;
  const name = first.text.toLowerCase();
  if (verb === 'deallocate' && sign === undefined)
    return { kind: 'deallocate', name: first.key === 'all' ? undefined : first.key || first.text };
  if (verb === 'show') {
    const phrases: Partial<Record<string, string>> = {
      'time zone': 'timezone',
      'transaction isolation level': 'transaction_isolation',
    };
    const shown = rest.length === 1 ? name : phrases[keysOf(rest)];
    return shown !== undefined && variables.get(shown) !== undefined
      ? { kind: 'show', name: shown }
      : undefined;
  }
  if (verb !== 'set' || !Variables.isOwn(name) || !['=', 'to'].includes(sign?.key)) return undefined;
  if (values.length === 0 || keysOf(values) === 'default') return undefined;
  return { kind: 'set', name, value: values.map(({ text }) => text).join('') };
}

export function shownColumns(name: string): ResultColumn[] {
  return [{ name: Variables.spelt(name), type: VARCHAR }];
}

export function changesData(command: Command): boolean {
  const harmless = ['query', 'explain', 'showCreate', 'set', 'begin', 'commit', 'rollback', 'copyTo'];
  return command.kind === 'sql' && !harmless.includes(command.statement.kind) && !standsAlone(command);
}

/** It is not part of any transaction. */
export function standsAlone(command: Command): boolean {
  return (
    command.kind === 'sql' &&
    ['createMaterializedView', 'refresh', 'cancelTask', 'checkpoint'].includes(command.statement.kind)
  );
}

export function tagOf(statement: Statement, rowsSent: number, rowsChanged = 0): string {
  switch (statement.kind) {
    case 'query':
    case 'showCreate':
      return `SELECT ${rowsSent}`;
    case 'createTableAs':
      return `SELECT ${rowsChanged}`;
    case 'insert':
      return `INSERT 0 ${rowsChanged}`;
    case 'update':
    case 'delete':
      return `${statement.kind.toUpperCase()} ${rowsChanged}`;
    case 'copyTo':
    case 'copyFrom':
      return `COPY ${rowsChanged}`;
    case 'drop':
      return `DROP ${statement.what.toUpperCase()}`;
    case 'transfer':
      return `${statement.verb.toUpperCase()} DATABASE`;
    case 'truncate':
      return 'TRUNCATE TABLE';
    case 'refresh':
      return 'REFRESH MATERIALIZED VIEW';
    default:
      return statement.kind.replace(/[A-Z]/g, ' $&').toUpperCase();
  }
}
